"""Attention over packed sentences, with no padding.

Within the kernels a sentence is float32 and indexed [head, token, channel].
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from teachsel.models.cpu_kernels.numbers import as_array, exp, helper, kernel, narrow, widen
from teachsel.models.packing import Layout

Array = np.ndarray
_SEQUENCES_PER_TASK = 32


@helper
def _gather(matrix: Array, rows: Array) -> Array:
    _, heads, size = matrix.shape
    gathered = np.empty((heads, len(rows), size), np.float32)
    for i in range(len(rows)):
        row = rows[i]
        for h in range(heads):
            for c in range(size):
                gathered[h, i, c] = widen(matrix[row, h, c])
    return gathered


@helper
def _scatter(values: Array, matrix: Array, rows: Array, first_head: int) -> None:
    for i in range(len(rows)):
        row = rows[i]
        for h in range(len(values)):
            for c in range(values.shape[2]):
                matrix[row, first_head + h, c] = narrow(values[h, i, c], matrix)


@helper
def _dots(left: Array, right: Array) -> Array:
    """`left @ right.mT`, four rows of `right` at a time to share the loop's overhead."""
    heads, count, size = left.shape
    last = right.shape[1] - 1
    dots = np.empty((heads, count, last + 1), np.float32)
    for h in range(heads):
        for i in range(count):
            for j0 in range(0, last + 1, 4):
                j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
                sum0 = sum1 = sum2 = sum3 = np.float32(0)
                for c in range(size):
                    x = left[h, i, c]
                    sum0 += x * right[h, j0, c]
                    sum1 += x * right[h, j1, c]
                    sum2 += x * right[h, j2, c]
                    sum3 += x * right[h, j3, c]
                dots[h, i, j0], dots[h, i, j1] = sum0, sum1
                dots[h, i, j2], dots[h, i, j3] = sum2, sum3
    return dots


@helper
def _mix(weights: Array, rows: Array) -> Array:
    """`weights @ rows`, four rows at a time."""
    heads, count, terms = weights.shape
    last, zero = terms - 1, np.float32(0)
    mixed = np.zeros((heads, count, rows.shape[2]), np.float32)
    for h in range(heads):
        for j0 in range(0, terms, 4):
            j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
            for i in range(count):
                w0 = weights[h, i, j0]
                w1 = weights[h, i, j1] if j1 > j0 else zero
                w2 = weights[h, i, j2] if j2 > j1 else zero
                w3 = weights[h, i, j3] if j3 > j2 else zero
                for c in range(rows.shape[2]):
                    first = w0 * rows[h, j0, c] + w1 * rows[h, j1, c]
                    mixed[h, i, c] += first + w2 * rows[h, j2, c] + w3 * rows[h, j3, c]
    return mixed


@helper
def _weights(queries: Array, keys: Array, causal: bool) -> Array:
    weights = _dots(queries, keys)
    _softmax(weights, np.float32(queries.shape[2] ** -0.5), causal)
    return weights


@helper
def _softmax(weights: Array, scale: Any, causal: bool) -> None:
    heads, count, terms = weights.shape
    for h in range(heads):
        for i in range(count):
            peak = weights[h, i, 0]
            for j in range(i + 1 if causal else terms):
                peak = max(peak, weights[h, i, j])
            for j in range(terms):
                weights[h, i, j] = (weights[h, i, j] - peak) * scale
    flat = weights.ravel()
    for n in range(len(flat)):
        flat[n] = exp(flat[n])
    for h in range(heads):
        for i in range(count):
            visible = i + 1 if causal else terms
            total = np.float32(0)
            for j in range(visible):
                total += weights[h, i, j]
            for j in range(terms):
                weights[h, i, j] = weights[h, i, j] / total if j < visible else np.float32(0)


@helper
def _softmax_backward(weights: Array, gradient: Array, scale: Any) -> None:
    heads, count, terms = weights.shape
    for h in range(heads):
        for i in range(count):
            mean = np.float32(0)
            for j in range(terms):
                mean += weights[h, i, j] * gradient[h, i, j]
            for j in range(terms):
                gradient[h, i, j] = weights[h, i, j] * (gradient[h, i, j] - mean) * scale


@kernel
def _forward(
    q: Array, kv: Array, q_rows: Array, q_lengths: Array, k_rows: Array, k_lengths: Array,
    causal: bool, out: Array,
) -> None:  # fmt: skip
    heads = q.shape[1]
    for s in prange(len(q_lengths)):
        rows, memory = q_rows[s, : q_lengths[s]], _gather(kv, k_rows[s, : k_lengths[s]])
        weights = _weights(_gather(q, rows), memory[:heads], causal)
        _scatter(_mix(weights, memory[heads:]), out, rows, 0)


@kernel
def _forward_one_query(q: Array, kv: Array, k_rows: Array, k_lengths: Array, out: Array) -> None:
    """A decoding step reads each key once, so gathering them first would double its work."""
    _, heads, size = q.shape
    for block in prange(-(-len(k_lengths) // _SEQUENCES_PER_TASK)):
        scores = np.empty(heads * k_rows.shape[1], np.float32)
        query, mixed = np.empty((heads, size), np.float32), np.empty((heads, size), np.float32)
        first = block * _SEQUENCES_PER_TASK
        for s in range(first, min(first + _SEQUENCES_PER_TASK, len(k_lengths))):
            terms = k_lengths[s]
            for h in range(heads):
                for c in range(size):
                    query[h, c], mixed[h, c] = widen(q[s, h, c]), 0
            for j in range(terms):
                row = k_rows[s, j]
                for h in range(heads):
                    dot = np.float32(0)
                    for c in range(size):
                        dot += query[h, c] * widen(kv[row, h, c])
                    scores[h * terms + j] = dot
            weights = scores[: heads * terms].reshape(heads, 1, terms)
            _softmax(weights, np.float32(size**-0.5), False)
            for j in range(terms):
                row = k_rows[s, j]
                for h in range(heads):
                    weight = weights[h, 0, j]
                    for c in range(size):
                        mixed[h, c] += weight * widen(kv[row, heads + h, c])
            for h in range(heads):
                for c in range(size):
                    out[s, h, c] = narrow(mixed[h, c], out)


@kernel
def _backward(
    q: Array, kv: Array, q_rows: Array, q_lengths: Array, k_rows: Array, k_lengths: Array,
    causal: bool, d_out: Array, d_q: Array, d_kv: Array,
) -> None:  # fmt: skip
    _, heads, size = q.shape
    for s in prange(len(q_lengths)):
        rows, key_rows = q_rows[s, : q_lengths[s]], k_rows[s, : k_lengths[s]]
        queries, memory, d_mixed = _gather(q, rows), _gather(kv, key_rows), _gather(d_out, rows)
        weights = _weights(queries, memory[:heads], causal)
        d_scores = _dots(d_mixed, memory[heads:])
        _softmax_backward(weights, d_scores, np.float32(size**-0.5))
        _scatter(_mix(d_scores, memory[:heads]), d_q, rows, 0)
        _scatter(_mix(d_scores.transpose(0, 2, 1), queries), d_kv, key_rows, 0)
        _scatter(_mix(weights.transpose(0, 2, 1), d_mixed), d_kv, key_rows, heads)


def _by_head(size: int, *tensors: Tensor) -> list[Array]:
    return [as_array(tensor).reshape(len(tensor), -1, size) for tensor in tensors]


def _arguments(q: Tensor, kv: Tensor, queries: Layout, keys: Layout, size: int) -> list[Array]:
    layouts = (queries.rows, queries.lengths, keys.rows, keys.lengths)
    return [*_by_head(size, q, kv), *map(as_array, layouts)]


def attention_output(
    q: Tensor, kv: Tensor, queries: Layout, keys: Layout, heads: int, causal: bool
) -> Tensor:
    """Without a gradient."""
    size, out = q.shape[1] // heads, torch.zeros_like(q)
    arrays = _arguments(q, kv, queries, keys, size)
    if queries.rows.shape[1] == 1:
        _forward_one_query(*arrays[:2], *arrays[4:], *_by_head(size, out))
    else:
        _forward(*arrays, causal, *_by_head(size, out))
    return out


class PackedAttention(torch.autograd.Function):
    """The gradient needs each key row to belong to one sequence, as it does in training."""

    @staticmethod
    def forward(
        ctx: Any, q: Tensor, kv: Tensor, queries: Layout, keys: Layout, heads: int, causal: bool
    ) -> Tensor:
        ctx.size = q.shape[1] // heads
        ctx.arguments = (*_arguments(q, kv, queries, keys, ctx.size), causal)
        ctx.save_for_backward(q, kv)
        return attention_output(q, kv, queries, keys, heads, causal)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        d_q, d_kv = map(torch.zeros_like, ctx.saved_tensors)
        _backward(*ctx.arguments, *_by_head(ctx.size, d_out.contiguous(), d_q, d_kv))
        return d_q, d_kv, None, None, None, None
