"""Bahdanau's attention over packed sentences, with one query for each sequence."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from teachsel.models.cpu_kernels.numbers import as_array, exp, helper, kernel, narrow, tanh, widen
from teachsel.models.packing import Layout

Array = np.ndarray


@helper
def _weights(query: Array, keys: Array, v: Array, rows: Array, squashed: Array) -> Array:
    """Also fills in `squashed`, which is tanh(query + key)."""
    weights = np.empty(len(rows), np.float32)
    for j in range(len(rows)):
        row, score = rows[j], np.float32(0)
        for c in range(len(v)):
            squashed[j, c] = tanh(widen(query[c]) + widen(keys[row, c]))
            score += squashed[j, c] * widen(v[c])
        weights[j] = score
    peak, total = weights.max(), np.float32(0)
    for j in range(len(rows)):
        weights[j] = exp(weights[j] - peak)
        total += weights[j]
    for j in range(len(rows)):
        weights[j] /= total
    return weights


@kernel
def _forward(
    q: Array, keys: Array, values: Array, v: Array, rows: Array, lengths: Array, out: Array
) -> None:
    for s in prange(len(lengths)):
        seen = rows[s, : lengths[s]]
        weights = _weights(q[s], keys, v, seen, np.empty((len(seen), len(v)), np.float32))
        mixed = np.zeros(values.shape[1], np.float32)
        for j in range(len(seen)):
            row, weight = seen[j], weights[j]
            for c in range(len(mixed)):
                mixed[c] += weight * widen(values[row, c])
        for c in range(len(mixed)):
            out[s, c] = narrow(mixed[c], out)


@kernel
def _backward(
    q: Array, keys: Array, values: Array, v: Array, rows: Array, lengths: Array, d_out: Array,
    d_q: Array, d_keys: Array, d_values: Array, d_v: Array,
) -> None:  # fmt: skip
    for s in prange(len(lengths)):
        seen = rows[s, : lengths[s]]
        squashed = np.empty((len(seen), len(v)), np.float32)
        weights = _weights(q[s], keys, v, seen, squashed)
        d_weights, mean = np.empty(len(seen), np.float32), np.float32(0)
        for j in range(len(seen)):
            row, weight, total = seen[j], weights[j], np.float32(0)
            for c in range(values.shape[1]):
                total += widen(d_out[s, c]) * widen(values[row, c])
                d_values[row, c] = narrow(weight * widen(d_out[s, c]), d_values)
            d_weights[j] = total
            mean += weight * total
        d_query = np.zeros(len(v), np.float32)
        for j in range(len(seen)):
            row, d_score = seen[j], weights[j] * (d_weights[j] - mean)
            for c in range(len(v)):
                d_sum = d_score * widen(v[c]) * (np.float32(1) - squashed[j, c] ** 2)
                d_keys[row, c] = narrow(d_sum, d_keys)
                d_query[c] += d_sum
            for c in range(len(v)):
                d_v[s, c] += d_score * squashed[j, c]
        for c in range(len(v)):
            d_q[s, c] = narrow(d_query[c], d_q)


class AdditiveAttention(torch.autograd.Function):
    """The gradient needs each key row to belong to one sequence, as it does in training."""

    @staticmethod
    def forward(
        ctx: Any, q: Tensor, keys: Tensor, values: Tensor, v: Tensor, seen: Layout
    ) -> Tensor:
        ctx.arguments = [as_array(x) for x in (q, keys, values, v, seen.rows, seen.lengths)]
        ctx.save_for_backward(q, keys, values)
        out = q.new_zeros(len(q), values.shape[1])
        _forward(*ctx.arguments, as_array(out))
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        results = [torch.zeros_like(x) for x in ctx.saved_tensors]
        d_v = torch.zeros(results[0].shape)
        _backward(*ctx.arguments, *map(as_array, (d_out.contiguous(), *results, d_v)))
        return *results, d_v.sum(0).to(d_out.dtype), None
