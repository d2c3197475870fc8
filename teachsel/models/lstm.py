"""The single-layer GNMT model: a bidirectional encoder, and a decoder that drives attention."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Decoding, Teacher, VocabularySizes
from teachsel.models.layers import linear
from teachsel.models.operations import attend_additively, dropout, lstm_cell
from teachsel.models.packing import Layout, rounded
from teachsel.models.recurrent import BidirectionalEncoder, Steps, gate_layer
from teachsel.settings import schema


class _Source(NamedTuple):
    keys: Tensor
    encoded: Tensor
    layout: Layout


class _State(NamedTuple):
    """`output` is the decoder's state and the context, side by side."""

    output: Tensor
    cell: Tensor


class LSTM(Teacher):
    """Without attention, the context stays the encoder's last state in each direction."""

    def __init__(self, settings: schema.Teacher, sizes: VocabularySizes) -> None:
        super().__init__(settings, sizes)
        dim, self.width = settings.dim, settings.hidden_dim or 2 * settings.dim
        self.scale, self.rate, self.attends = dim**0.5, settings.dropout, settings.attention
        self.encoder = BidirectionalEncoder(dim, self.width)
        self.from_word = gate_layer(dim, self.width, 4)
        self.from_state = nn.Linear(2 * self.width, 4 * self.width, bias=False)
        self.project = linear(2 * self.width, dim)
        if self.attends:
            self.query, self.key = linear(self.width, dim), linear(self.width, dim)
            self.score = nn.Parameter(torch.randn(dim) / self.scale)

    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        prefix = target.starting_with(EOS)
        steps, outputs = Steps.of(prefix, self.device), []
        read = self._read(source)
        layout = read.layout.take(steps.order)
        state = self._first_state(read._replace(layout=layout), steps.sizes[0])
        inputs = steps.split(self.word_gates(self.pack(prefix).tokens))
        for count, gates in zip(steps.counts, inputs, strict=True):
            going_on = read._replace(layout=Layout(layout.rows[:count], layout.lengths[:count]))
            state = self.step(gates, _State(*(x[: len(gates)] for x in state)), going_on)
            outputs.append(state.output)
        return self.project(self._drop(steps.join(outputs)))

    def start(self, source: Sentences) -> Decoding:
        read = self._read(source)
        return _Decoding(self, read, self._first_state(read, len(rounded(read.layout.lengths))))

    def word_gates(self, tokens: Tensor) -> Tensor:
        return self.from_word(self._drop(self.target_embedding(tokens) * self.scale))

    def step(self, gates: Tensor, before: _State, source: _Source) -> _State:
        gates = torch.addmm(gates, before.output, self.from_state.weight.T)
        state, cell = lstm_cell(gates, before.cell)
        if self.attends:
            keys, values, seen = source
            context = attend_additively(self.query(state), keys, values, self.score, seen)
        else:
            context = before.output[:, self.width :]
        return _State(torch.cat([state, context], dim=1), cell)

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.rate, self.training)

    def _read(self, source: Sentences) -> _Source:
        text = source.ending_with(EOS)
        packed = self.pack(text)
        words = self._drop(self.embed_source(packed) * self.scale)
        encoded = self._drop(self.encoder(words, text))
        return _Source(self.key(encoded) if self.attends else encoded, encoded, packed.layout)

    def _first_state(self, source: _Source, rows: int) -> _State:
        # A sentence's last row also fills the rest of its line in the layout.
        last, first = (F.embedding(source.layout.rows[:, end], source.encoded) for end in (-1, 0))
        summary = torch.cat([last[:, : self.width // 2], first[:, self.width // 2 :]], dim=1)
        summary = F.pad(summary, (0, 0, 0, rows - len(summary)))
        return _State(summary.repeat(1, 2), torch.zeros_like(summary))


@dataclass
class _Decoding:
    model: LSTM
    source: _Source
    state: _State

    def advance(self, tokens: Tensor) -> Tensor:
        gates = self.model.word_gates(rounded(tokens))
        self.state = self.model.step(gates, self.state, self.source)
        return self.model.project(self.state.output)

    def keep(self, parents: Tensor) -> None:
        self.source = self.source._replace(layout=self.source.layout.take(parents))
        self.state = _State(*(x.index_select(0, rounded(parents)) for x in self.state))
