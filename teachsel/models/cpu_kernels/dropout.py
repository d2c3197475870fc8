"""Dropout whose mask is a hash of a seed and the position, so it is never drawn or stored."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from teachsel.models.cpu_kernels.numbers import as_array, helper, kernel, narrow, widen


@helper
def _hash(x: Any) -> Any:
    # MurmurHash3's 32-bit finaliser.
    x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
    x = np.uint32((x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
    return np.uint32(x ^ (x >> np.uint32(16)))


@kernel
def _drop(x: np.ndarray, rate: float, seed: int, out: np.ndarray) -> None:
    threshold = np.uint32(rate * 2**32)
    scale = np.float32(1 / (1 - rate))
    for row in prange(x.shape[0]):
        start = _hash(np.uint32(np.uint32(seed) + np.uint32(row)))
        for c in range(x.shape[1]):
            kept = _hash(np.uint32(start + np.uint32(c))) >= threshold
            out[row, c] = narrow(widen(x[row, c]) * (scale if kept else np.float32(0)), out)


def _dropped(x: Tensor, rate: float, seed: int) -> Tensor:
    x = x.contiguous()
    out = torch.empty_like(x)
    _drop(as_array(x), rate, seed, as_array(out))
    return out


class HashedDropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, rate: float) -> Tensor:
        ctx.mask = (rate, int(torch.randint(2**32, ())))
        return _dropped(x, *ctx.mask)

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor, None]:
        return _dropped(d_out, *ctx.mask), None
