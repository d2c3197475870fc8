"""Batches with one row per token, so that no arithmetic is spent on padding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from teachsel.formats.token_arrays import PAD, Sentences

# Matrix libraries compile a kernel for each shape, so row counts are rounded up to this.
ROW_MULTIPLE = 64


@dataclass(frozen=True)
class Layout:
    """Sequence s lies in the matrix rows `rows[s, :lengths[s]]`. Later entries are any row."""

    rows: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        return torch.arange(self.rows.shape[1], device=self.rows.device) < self.lengths[:, None]

    def take(self, sequences: Tensor) -> Self:
        return type(self)(self.rows[sequences], self.lengths[sequences])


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

        def moved(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array.astype(np.int64)).to(device, non_blocking=True)

        def filled(array: np.ndarray, value: int) -> Tensor:
            return moved(np.append(array, np.full(-len(array) % ROW_MULTIPLE, value)))

        layout = Layout(moved(rows), moved(lengths))
        return cls(filled(text.tokens, PAD), filled(sentences, 0), filled(positions, 0), layout)
