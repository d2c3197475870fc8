"""Softmax over the vocabulary, fused with the loss or with the search for the best tokens."""

from typing import Any

import numpy as np
from numba import prange

from teachsel.formats.token_arrays import PAD
from teachsel.models.cpu_kernels.numbers import exp, helper, kernel, narrow, widen

Array = np.ndarray
_SCAN_BLOCK = 64


@helper
def _peak(logits: Array) -> Any:
    # Floats order like these integers, and only an integer maximum vectorises.
    peak = np.int32(-(2**31))
    for v in range(len(logits)):
        bits = np.float32(widen(logits[v])).view(np.int32)
        peak = max(peak, np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))
    return np.int32(peak ^ ((peak >> 31) & 0x7FFFFFFF)).view(np.float32)


@helper
def _log_sum_exp(logits: Array) -> Any:
    peak = _peak(logits)
    total = np.float32(0)
    for v in range(len(logits)):
        total += exp(widen(logits[v]) - peak)
    return peak + np.log(total)


@kernel
def loss_to_gradient(logits: Array, targets: Array, smoothing: float, losses: Array) -> None:
    size = logits.shape[1]
    uniform, gold_share = np.float32(smoothing / size), np.float32(1 - smoothing)
    for r in prange(len(logits)):
        row, target = logits[r], targets[r]
        counted = np.float32(target != PAD)
        normaliser, gold = _log_sum_exp(row), widen(row[target])
        total = np.float32(0)
        for v in range(size):
            logit = widen(row[v])
            total += logit
            row[v] = narrow((exp(logit - normaliser) - uniform) * counted, row)
        if target < 0:
            losses[r] = normaliser - uniform * total
        else:
            row[target] = narrow((exp(gold - normaliser) - uniform - gold_share) * counted, row)
            losses[r] = (normaliser - gold_share * gold - uniform * total) * counted


@helper
def _keep_best(row: Array, scores: Array, tokens: Array) -> None:
    last = len(scores) - 1
    for start in range(0, len(row), _SCAN_BLOCK):
        block = row[start : start + _SCAN_BLOCK]
        if _peak(block) <= scores[last]:
            continue
        for v in range(len(block)):
            logit, place = widen(block[v]), last
            if logit > scores[last] and start + v != PAD:
                while place > 0 and scores[place - 1] < logit:
                    scores[place], tokens[place] = scores[place - 1], tokens[place - 1]
                    place -= 1
                scores[place], tokens[place] = logit, start + v


@kernel
def best_tokens(logits: Array, scores: Array, tokens: Array) -> None:
    """`scores` comes in filled with -inf."""
    for r in prange(len(logits)):
        _keep_best(logits[r], scores[r], tokens[r])
        normaliser = _log_sum_exp(logits[r])
        for k in range(scores.shape[1]):
            scores[r, k] -= normaliser
