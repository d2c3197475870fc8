"""Batches with one row per token, so that no arithmetic is spent on padding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from teachsel.formats.token_arrays import PAD, Sentences

# Matrix libraries compile a kernel for each shape, so row counts are rounded up to this.
ROW_MULTIPLE = 64


def moved(indices: np.ndarray, device: torch.device) -> Tensor:
    return torch.from_numpy(indices.astype(np.int64)).to(device, non_blocking=True)


def filler(rows: int) -> int:
    """How many rows round this number up. A few rows have few shapes, and need none."""
    return -rows % ROW_MULTIPLE if rows > ROW_MULTIPLE else 0


def filled(indices: np.ndarray, value: int, device: torch.device) -> Tensor:
    """With `value` in the filler rows that round their number up."""
    return moved(np.append(indices, np.full(filler(len(indices)), value, int)), device)


def rounded(rows: Tensor) -> Tensor:
    """A decoding step's rows, and filler."""
    return F.pad(rows, (0, 0) * (rows.dim() - 1) + (0, filler(len(rows))))


@dataclass(frozen=True)
class Layout:
    """Sequence s lies in the matrix rows `rows[s, :lengths[s]]`. Later entries are any row."""

    rows: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        return torch.arange(self.rows.shape[1], device=self.rows.device) < self.lengths[:, None]

    def take(self, sequences: Tensor) -> Self:
        return type(self)(*(x.index_select(0, sequences) for x in (self.rows, self.lengths)))

    @classmethod
    def singles(cls, count: int, device: torch.device) -> Self:
        """Each row is a sequence of its own."""
        rows = torch.arange(count, device=device)
        return cls(rows[:, None], torch.ones_like(rows))


@dataclass(frozen=True)
class Packed:
    """Each row's token, sentence and position. Filler rows at the end hold PAD."""

    tokens: Tensor
    sentences: Tensor
    positions: Tensor
    layout: Layout

    @classmethod
    def of(cls, text: Sentences, device: torch.device) -> Self:
        lengths, starts = text.lengths, text.offsets[:-1]
        sentences = np.repeat(np.arange(len(text)), lengths)
        positions = np.arange(len(sentences)) - starts[sentences]
        rows = starts[:, None] + np.minimum(np.arange(lengths.max()), lengths[:, None] - 1)
        return cls(
            filled(text.tokens, PAD, device),
            filled(sentences, 0, device),
            filled(positions, 0, device),
            Layout(moved(rows, device), moved(lengths, device)),
        )

    def padded(self, values: Tensor) -> Tensor:
        """One value or vector a row, as [sentence, position]."""
        rows = self.layout.rows
        return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)

    def sums(self, values: Tensor) -> Tensor:
        """Of one value a row, by sentence."""
        return (self.padded(values) * self.layout.mask).sum(1)
