"""How likely a teacher or a student finds given translations."""

import numpy as np
import torch

from teachsel.engines.hardware import map_on_threads
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Model

_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 4000, 50_000


def score(model: Model, source: Sentences, target: Sentences, owners: np.ndarray) -> np.ndarray:
    """Log-probabilities per token. Target i translates source `owners[i]`, and `owners` ascends."""

    @torch.inference_mode()
    def score_batch(batch: np.ndarray) -> np.ndarray:
        sources, places = np.unique(owners[batch], return_inverse=True)
        return model.scores(source.take(sources), target.take(batch), places).cpu().numpy()

    size = _CPU_BATCH_TOKENS if model.device.type == "cpu" else _GPU_BATCH_TOKENS
    tokens = np.cumsum(np.maximum(target.lengths, source.lengths[owners]) + 1)
    batches = np.split(np.arange(len(target)), np.flatnonzero(np.diff(tokens // size)) + 1)
    scored = map_on_threads(score_batch, list(filter(len, batches)), model.device)
    return np.concatenate([np.zeros(0, np.float32), *scored])
