"""An LSTM's gates in one pass over memory, for one or two dimensions."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor

from teachsel.models.cpu_kernels.numbers import (
    as_array,
    helper,
    kernel,
    narrow,
    sigmoid,
    tanh,
    widen,
)

Array = np.ndarray
_WRITE, _FORGET, _SHOW, _CANDIDATE, _BLEND = range(5)
_ONE = np.float32(1)


@helper
def _activate(gates: Array, cells: Array, active: Array) -> None:
    """Fill in a row's gates, and below them the cell that it starts from."""
    for gate in range(len(gates)):
        # tanh is a stretched sigmoid.
        stretch = np.float32(2 if gate == _CANDIDATE else 1)
        for c in range(gates.shape[1]):
            active[gate, c] = stretch * sigmoid(stretch * widen(gates[gate, c])) + _ONE - stretch
    last = len(cells) - 1
    for c in range(gates.shape[1]):
        first, second = widen(cells[0, c]), widen(cells[last, c])
        active[5, c] = second + active[_BLEND, c] * (first - second)


@kernel
def _forward(gates: Array, cells: Array, state: Array, new_cell: Array) -> None:
    for r in prange(len(gates)):
        active = np.zeros((6, gates.shape[2]), np.float32)
        _activate(gates[r], cells[r], active)
        for c in range(gates.shape[2]):
            cell = active[_FORGET, c] * active[5, c] + active[_WRITE, c] * active[_CANDIDATE, c]
            new_cell[r, c] = narrow(cell, new_cell)
            state[r, c] = narrow(active[_SHOW, c] * tanh(cell), state)


@kernel
def _backward(
    gates: Array, cells: Array, d_state: Array, d_new_cell: Array, d_gates: Array, d_cells: Array
) -> None:
    width, last = gates.shape[2], cells.shape[1] - 1
    for r in prange(len(gates)):
        active = np.zeros((6, width), np.float32)
        _activate(gates[r], cells[r], active)
        d_cell, squashed = np.empty(width, np.float32), np.empty(width, np.float32)
        for c in range(width):
            cell = active[_FORGET, c] * active[5, c] + active[_WRITE, c] * active[_CANDIDATE, c]
            squashed[c] = tanh(cell)
        for c in range(width):
            show, d_shown = active[_SHOW, c], widen(d_state[r, c])
            d_cell[c] = widen(d_new_cell[r, c]) + d_shown * show * (_ONE - squashed[c] ** 2)
            d_gates[r, _SHOW, c] = narrow(d_shown * squashed[c] * show * (_ONE - show), d_gates)
        for gate, factor in ((_WRITE, _CANDIDATE), (_FORGET, 5)):
            for c in range(width):
                slope = active[gate, c] * (_ONE - active[gate, c])
                d_gates[r, gate, c] = narrow(d_cell[c] * active[factor, c] * slope, d_gates)
        for c in range(width):
            slope = _ONE - active[_CANDIDATE, c] ** 2
            d_gates[r, _CANDIDATE, c] = narrow(d_cell[c] * active[_WRITE, c] * slope, d_gates)
        for c in range(width):
            d_cell[c] *= active[_FORGET, c]
            d_cells[r, last, c] = narrow(d_cell[c] * (_ONE - active[_BLEND, c]), d_cells)
        for c in range(width * last):
            blend, gap = active[_BLEND, c], widen(cells[r, 0, c]) - widen(cells[r, last, c])
            d_cells[r, 0, c] = narrow(d_cell[c] * blend, d_cells)
            d_gates[r, _BLEND, c] = narrow(d_cell[c] * gap * blend * (_ONE - blend), d_gates)


def _in_parts(width: int, *tensors: Tensor) -> list[Array]:
    return [as_array(tensor).reshape(len(tensor), -1, width) for tensor in tensors]


class LSTMCell(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gates: Tensor, cells: Tensor, width: int) -> tuple[Tensor, Tensor]:
        gates, cells = gates.contiguous(), cells.contiguous()
        ctx.save_for_backward(gates, cells)
        state, cell = (gates.new_empty(len(gates), width) for _ in range(2))
        _forward(*_in_parts(width, gates, cells), as_array(state), as_array(cell))
        return state, cell

    @staticmethod
    def backward(ctx: Any, d_state: Tensor, d_cell: Tensor) -> tuple[Tensor | None, ...]:
        width, results = d_state.shape[1], [torch.empty_like(x) for x in ctx.saved_tensors]
        incoming = (as_array(x.contiguous()) for x in (d_state, d_cell))
        _backward(*_in_parts(width, *ctx.saved_tensors), *incoming, *_in_parts(width, *results))
        return *results, None
