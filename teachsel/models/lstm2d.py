"""The two-dimensional LSTM of Bahar, Brix and Ney (2018).

Cell (j, i) reads source position j and target step i, and follows cells (j - 1, i) and
(j, i - 1). The last cell of a target step predicts its token; there is no attention.
"""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import EOS, Sentences, offsets_of
from teachsel.models.base import Decoding, Teacher, VocabularySizes
from teachsel.models.layers import linear
from teachsel.models.operations import dropout, lstm_cell
from teachsel.models.packing import ROW_MULTIPLE, Packed, filled, moved, rounded
from teachsel.models.recurrent import BidirectionalEncoder, gate_layer
from teachsel.settings import schema


class LSTM2D(Teacher):
    def __init__(self, settings: schema.Teacher, sizes: VocabularySizes) -> None:
        super().__init__(settings, sizes)
        dim, self.width = settings.dim, settings.hidden_dim or 2 * settings.dim
        self.scale, self.rate = dim**0.5, settings.dropout
        self.encoder = BidirectionalEncoder(dim, self.width) if settings.encode_source else None
        self.from_source = nn.Linear(self.width if self.encoder else dim, 5 * self.width, False)
        self.from_word = gate_layer(dim, self.width, 5)
        self.from_states = nn.Linear(2 * self.width, 5 * self.width, bias=False)
        self.project = linear(self.width, dim)

    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        """The cells of an anti-diagonal do not depend on each other, so each is one step."""
        prefix = target.starting_with(EOS)
        grid = _Diagonals(source.ending_with(EOS), prefix, self.device)
        inputs = F.embedding(grid.source_rows, self.source_gates(source)[0])
        inputs += F.embedding(grid.target_rows, self.word_gates(self.pack(prefix).tokens))
        state = cell = inputs.new_zeros(0, self.width)
        states = []
        for gates, before in zip(inputs.split(grid.sizes), grid.before, strict=True):
            neighbours = (F.embedding(before, F.pad(x, (0, 0, 1, 0))) for x in (state, cell))
            state, cell = self.step(gates, *(x.flatten(1) for x in neighbours))
            states.append(state)
        return self.project(self._drop(F.embedding(grid.last_cells, torch.cat(states))))

    def start(self, source: Sentences) -> Decoding:
        return _Decoding(self, *self.source_gates(source))

    def source_gates(self, source: Sentences) -> tuple[Tensor, Packed]:
        text = source.ending_with(EOS)
        packed = self.pack(text)
        x = self._drop(self.embed_source(packed) * self.scale)
        return self.from_source(self._drop(self.encoder(x, text)) if self.encoder else x), packed

    def word_gates(self, tokens: Tensor) -> Tensor:
        return self.from_word(self._drop(self.target_embedding(tokens) * self.scale))

    def step(self, gates: Tensor, states: Tensor, cells: Tensor) -> tuple[Tensor, Tensor]:
        """`states` and `cells` hold those of (j - 1, i) and of (j, i - 1), side by side."""
        return lstm_cell(torch.addmm(gates, states, self.from_states.weight.T), cells)

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate, self.training)


class _Diagonals:
    """All the cells of a batch, ordered by anti-diagonal.

    `before` gives each cell's two predecessors, counted from 1 in the diagonal before; 0 is none.
    """

    def __init__(self, source: Sentences, target: Sentences, device: torch.device) -> None:
        areas = source.lengths * target.lengths
        owners = np.repeat(np.arange(len(source)), areas)
        cells, widths = np.arange(len(owners)), source.lengths[owners]
        i, j = np.divmod(cells - offsets_of(areas)[owners], widths)
        counts = np.bincount(i + j)
        sizes = counts + -counts % ROW_MULTIPLE
        ranks = np.argsort(np.argsort(i + j, kind="stable")) - offsets_of(counts)[i + j]
        places = offsets_of(sizes)[i + j] + ranks

        def by_diagonal(values: np.ndarray) -> Tensor:
            ordered = np.zeros((sizes.sum(), *values.shape[1:]), np.int64)
            ordered[places] = values
            return moved(ordered, device)

        before = [(ranks[cells - 1] + 1) * (j > 0), (ranks[cells - widths] + 1) * (i > 0)]
        self.sizes = sizes.tolist()
        self.before = by_diagonal(np.stack(before, axis=1)).split(self.sizes)
        self.source_rows = by_diagonal(source.offsets[owners] + j)
        self.target_rows = by_diagonal(target.offsets[owners] + i)
        self.last_cells = filled(places[j == widths - 1], 0, device)


class _Decoding:
    """Each hypothesis keeps the states and cells of its last target step."""

    def __init__(self, model: LSTM2D, source_gates: Tensor, source: Packed) -> None:
        self.model, self.source_gates, self.source = model, source_gates, source.layout
        rows = rounded(source.layout.rows)
        self.above = [(source_gates.new_zeros(len(rows), model.width),) * 2] * rows.shape[1]

    def advance(self, tokens: Tensor) -> Tensor:
        word, rows = self.model.word_gates(rounded(tokens)), rounded(self.source.rows)
        left = (torch.zeros_like(self.above[0][0]),) * 2
        for j, above in enumerate(self.above):
            gates = self.source_gates.index_select(0, rows[:, j]).add_(word)
            neighbours = (torch.cat(pair, dim=1) for pair in zip(left, above, strict=True))
            self.above[j] = left = self.model.step(gates, *neighbours)
        states = torch.stack([state for state, _ in self.above])
        hypotheses = torch.arange(len(rows), device=rows.device)
        return self.model.project(states[rounded(self.source.lengths - 1), hypotheses])

    def keep(self, parents: Tensor) -> None:
        self.source, rows = self.source.take(parents), rounded(parents)
        self.above = [(s.index_select(0, rows), c.index_select(0, rows)) for s, c in self.above]
