"""What the recurrent teachers share: stepping through packed sentences, and the encoder."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import Sentences, offsets_of
from teachsel.models.layers import linear
from teachsel.models.operations import lstm_cell
from teachsel.models.packing import filled, moved

# Less than for a whole batch, as a step has few rows and its filler is paid for at every step.
STEP_ROW_MULTIPLE = 16


def gate_layer(inputs: int, width: int, gates: int) -> nn.Linear:
    """Its forget gate, the second, starts open."""
    layer = linear(inputs, gates * width)
    nn.init.ones_(layer.bias[width : 2 * width])
    return layer


@dataclass(frozen=True)
class Steps:
    """Packed rows regrouped by step. The longest sentence comes first, so a step is a prefix."""

    order: Tensor
    counts: list[int]
    sizes: list[int]
    rows: Tensor
    places: Tensor

    @classmethod
    def of(cls, text: Sentences, device: torch.device, backwards: bool = False) -> Self:
        lengths = text.lengths
        order = np.argsort(-lengths, kind="stable")
        counts = (lengths > np.arange(lengths.max())[:, None]).sum(1)
        sizes = counts + -counts % STEP_ROW_MULTIPLE
        owners = np.repeat(np.arange(len(text)), lengths)
        steps = np.arange(len(owners)) - text.offsets[owners]
        if backwards:
            steps = lengths[owners] - 1 - steps
        places = offsets_of(sizes)[steps] + np.argsort(order)[owners]
        rows = np.zeros(sizes.sum(), np.int64)
        rows[places] = np.arange(len(places))
        indices = moved(rows, device), filled(places, 0, device)
        return cls(moved(order, device), counts.tolist(), sizes.tolist(), *indices)

    def split(self, packed: Tensor) -> tuple[Tensor, ...]:
        return F.embedding(self.rows, packed).split(self.sizes)

    def join(self, steps: list[Tensor]) -> Tensor:
        return F.embedding(self.places, torch.cat(steps))


class _Direction(nn.Module):
    def __init__(self, dim: int, width: int, backwards: bool) -> None:
        super().__init__()
        self.from_word = gate_layer(dim, width, 4)
        self.from_state = nn.Linear(width, 4 * width, bias=False)
        self.backwards = backwards

    def forward(self, words: Tensor, text: Sentences) -> Tensor:
        steps, states = Steps.of(text, words.device, self.backwards), []
        state = cell = words.new_zeros(steps.sizes[0], self.from_state.in_features)
        for gates in steps.split(self.from_word(words)):
            gates = torch.addmm(gates, state[: len(gates)], self.from_state.weight.T)
            state, cell = lstm_cell(gates, cell[: len(gates)])
            states.append(state)
        return steps.join(states)


class BidirectionalEncoder(nn.Module):
    """Each direction gives half of the width."""

    def __init__(self, dim: int, width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(_Direction(dim, width // 2, x) for x in (False, True))

    def forward(self, words: Tensor, text: Sentences) -> Tensor:
        return torch.cat([direction(words, text) for direction in self.directions], dim=1)
