"""Attribution by erasure (Li, Monroe and Jurafsky 2016), for teachers that LRP has no rules for.

A token's relevance is how far the best prediction's log-probability moves when the token's
embedding is zero, as a share of that for all tokens.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from teachsel.formats.token_arrays import PAD, Sentences
from teachsel.models.base import Teacher


@torch.inference_mode()
def token_relevance(model: Teacher, source: Sentences, target: Sentences) -> list[Tensor]:
    """Of the source's and the target's tokens, each as [sentence, step, position].

    All the sources have one length, and so have all the targets.
    """
    count, split, steps = len(source), len(source[0]), len(target[0]) + 1
    pairs = source.followed_by(target).tokens.reshape(count, -1)

    def log_probabilities(tokens: np.ndarray) -> Tensor:
        sides = (Sentences.from_lists(side.tolist()) for side in np.hsplit(tokens, [split]))
        return model.forced_logits(*sides)[: count * steps].log_softmax(-1)

    tables = [module for module in model.modules() if isinstance(module, nn.Embedding)]
    hooks = [table.register_forward_hook(_erase_padding) for table in tables]
    try:
        whole, best = log_probabilities(pairs).max(-1, keepdim=True)
        erased = (np.where(place, PAD, pairs) for place in np.eye(pairs.shape[1], dtype=bool))
        changes = torch.cat([whole - log_probabilities(x).gather(1, best) for x in erased], dim=1)
    finally:
        for hook in hooks:
            hook.remove()
    shares = (changes.abs() / changes.abs().sum(1, keepdim=True)).view(count, steps, -1)
    return [shares[..., :split], shares[..., split:]]


def _erase_padding(_: nn.Module, inputs: tuple[Any, ...], words: Tensor) -> Tensor:
    return words * (inputs[0] != PAD)[..., None]
