"""What the students share: an encoder, and a decoder that sees all its positions at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from teachsel.formats.token_arrays import BOS, EOS, UNK, Sentences, offsets_of
from teachsel.models.base import Student, VocabularySizes
from teachsel.models.layers import Memory, Stack
from teachsel.models.operations import projected_best_tokens
from teachsel.models.packing import Packed
from teachsel.settings import schema

_FIRST_GLANCE, _LAST_GLANCE = 0.5, 0.3


@dataclass(frozen=True)
class Reading:
    """An encoded batch of sources."""

    text: Packed
    words: Tensor
    encoded: Tensor
    memories: list[Memory]


class ParallelStudent(Student):
    """As in fairseq, both sides lie between a start and an end symbol."""

    def __init__(self, settings: schema.Student, sizes: VocabularySizes) -> None:
        super().__init__(settings, sizes)
        self.encoder = Stack(settings, settings.encoder_layers, reads_source=False)
        self.decoder = Stack(settings, settings.decoder_layers, reads_source=True)
        self.settings = settings

    def wrap(self, text: Sentences) -> Packed:
        return self.pack(text.starting_with(BOS).ending_with(EOS))

    def blank(self, lengths: np.ndarray) -> Packed:
        return self.wrap(Sentences(np.full(lengths.sum(), UNK), offsets_of(lengths)))

    def read(self, source: Sentences) -> Reading:
        text = self.wrap(source)
        words = self.embed_source(text)
        encoded = self.encoder(self.encoder.place(words, text), text.layout)
        return Reading(text, words, encoded, self.decoder.read(encoded, text.layout))

    def blank_words(self, source: Reading, blank: Packed) -> Tensor:
        """The decoder's input where no target token is known."""
        if self.settings.copy_source:
            return self.copy(source, blank)
        return self.target_embedding(blank.tokens)

    def copy(self, source: Reading, blank: Packed) -> Tensor:
        return F.embedding(copied_rows(source.text, blank), source.words)

    def reveal(self, words: Tensor, tokens: Tensor, known: Tensor) -> Tensor:
        return torch.where(known[:, None], self.target_embedding(tokens), words)

    def decode(self, source: Reading, text: Packed, words: Tensor) -> Tensor:
        return self.decoder(self.decoder.place(words, text), text.layout, source.memories)

    def predict(self, decoded: Tensor) -> tuple[Tensor, Tensor]:
        """Each row's best token, and its log-probability."""
        scores, tokens = projected_best_tokens(decoded, self.output_weight, 1)
        return tokens[:, 0], scores[:, 0]

    @property
    def glancing_share(self) -> float:
        """How many tokens to reveal for each mistake."""
        return _FIRST_GLANCE + (_LAST_GLANCE - _FIRST_GLANCE) * self.progress

    @contextmanager
    def glancing(self) -> Iterator[None]:
        """For a first pass without gradients, whose dropout the second pass repeats."""
        gpus = [self.device] if self.device.type == "cuda" else []
        with torch.no_grad(), torch.random.fork_rng(gpus):
            yield


def copied_rows(source: Packed, target: Packed) -> Tensor:
    """For each target row, the source row at the same relative position."""
    stretch = (source.layout.lengths - 1) / (target.layout.lengths - 1)
    positions = torch.round(target.positions * stretch[target.sentences]).long()
    return source.layout.rows[target.sentences, positions]


def lowest(text: Packed, scores: Tensor, counts: Tensor) -> Tensor:
    """Which rows are among their sentence's `counts` lowest, leaving out its two ends."""
    positions = torch.arange(text.layout.rows.shape[1], device=scores.device)
    inner = (positions > 0) & (positions < text.layout.lengths[:, None] - 1)
    ranks = text.padded(scores).masked_fill(~inner, torch.inf).argsort(stable=True).argsort()
    return (inner & (ranks < counts[:, None]))[text.sentences, text.positions]
