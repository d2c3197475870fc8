"""Scalar helpers that let one kernel serve float32 and bfloat16 and still vectorise."""

from typing import Any

import numba
import numpy as np
import torch
from numba.extending import overload

# Reordered sums vectorise. Infinities and NaN keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
kernel = numba.njit(cache=True, nogil=True, parallel=True, fastmath=FAST_MATH, error_model="numpy")
helper = numba.njit(forceinline=True, fastmath=FAST_MATH, error_model="numpy")


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """Share a tensor's memory with NumPy, which sees bfloat16 as its 16 bits."""
    tensor = tensor.detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def widen(stored: Any) -> Any:
    """An element of an `as_array` array as a float32. Only kernels can call this."""
    raise NotImplementedError


def narrow(value: Any, array: np.ndarray) -> Any:
    """A float32 as an element of `array`. Only kernels can call this."""
    raise NotImplementedError


@overload(widen)
def _widen(stored):  # type: ignore[no-untyped-def]
    if stored == numba.uint16:
        return lambda stored: np.uint32(np.uint32(stored) << 16).view(np.float32)
    return lambda stored: stored


@overload(narrow)
def _narrow(value, array):  # type: ignore[no-untyped-def]
    if array.dtype == numba.uint16:
        return lambda value, array: np.uint16((np.float32(value).view(np.uint32) + 0x8000) >> 16)
    return lambda value, array: value


@helper
def exp(x: Any) -> Any:
    """exp(x) for x <= 0, to float32 accuracy. A call to libm would stop vectorisation."""
    x = np.float32(-80) if x < np.float32(-80) else x
    power = np.floor(x * np.float32(1.44269504) + np.float32(0.5))
    rest = x - power * np.float32(0.69314718)
    series = np.float32(1 / 720) * rest + np.float32(1 / 120)
    series = series * rest + np.float32(1 / 24)
    series = series * rest + np.float32(1 / 6)
    series = series * rest + np.float32(1 / 2)
    series = (series * rest + np.float32(1)) * rest + np.float32(1)
    return series * np.int32((np.int32(power) + 127) << 23).view(np.float32)


@helper
def sigmoid(x: Any) -> Any:
    small = exp(-abs(x))
    return (np.float32(1) if x > np.float32(0) else small) / (np.float32(1) + small)


@helper
def tanh(x: Any) -> Any:
    return np.float32(2) * sigmoid(np.float32(2) * x) - np.float32(1)
