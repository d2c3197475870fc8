"""How much a teacher's predictions draw on the source, and how evenly on its tokens."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch

from teachsel.analysis import erasure
from teachsel.analysis.intervals import mean_and_interval
from teachsel.analysis.lrp import transformer as lrp
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Teacher
from teachsel.models.decoder_only import DecoderOnly
from teachsel.models.transformer import Transformer

# The cost grows with the cube of the length.
_MOST_TOKENS = 40
_BATCH_SENTENCES = 16


def sample_batches(source: Sentences, target: Sentences, size: int) -> list[np.ndarray]:
    """Up to `size` pairs with the commonest lengths, in batches that each share their lengths."""
    by_shape = defaultdict(list)
    for i, shape in enumerate(zip(source.lengths.tolist(), target.lengths.tolist(), strict=True)):
        if min(shape) > 0 and max(shape) <= _MOST_TOKENS:
            by_shape[shape].append(i)
    batches = []
    for indices in sorted(by_shape.values(), key=len, reverse=True):
        taken = np.array(indices[:size])
        batches += [taken[i : i + _BATCH_SENTENCES] for i in range(0, len(taken), _BATCH_SENTENCES)]
        size -= len(taken)
    return batches


def source_contribution(
    model: Teacher, source: Sentences, target: Sentences, size: int
) -> dict[str, Any]:
    """Means over sentences and steps. The first step has no prefix to compete with."""
    by_lrp = isinstance(model, Transformer | DecoderOnly)
    token_relevance = lrp.token_relevance if by_lrp else erasure.token_relevance
    totals, entropies = [], []
    for batch in sample_batches(source, target, size):
        relevance = token_relevance(model, source.take(batch), target.take(batch))[0][:, 1:]
        total = relevance.sum(-1, keepdim=True)
        totals += _finite(total.mean((1, 2)))
        entropies += _finite(torch.special.entr(relevance / total).sum(-1).mean(1))
    contribution, interval = mean_and_interval(totals)
    return {
        "contribution_method": "lrp" if by_lrp else "erasure",
        "source_contribution": contribution,
        "source_contribution_interval": interval,
        "source_entropy": mean_and_interval(entropies)[0],
    }


def _finite(values: torch.Tensor) -> list[float]:
    return values[values.isfinite()].tolist()
