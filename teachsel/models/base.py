"""What the trainer and the decoders ask of a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from teachsel.formats.token_arrays import Sentences
from teachsel.models.layers import Stack, sinusoids
from teachsel.models.packing import Packed
from teachsel.settings.schema import Shape


@dataclass(frozen=True)
class VocabularySizes:
    source: int
    target: int
    joint: bool


class Model(nn.Module, ABC):
    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @abstractmethod
    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        """The loss summed over the batch, so that the parts of a batch add up to the whole."""


class Decoding(Protocol):
    """An autoregressive model part-way through a batch, with equally many hypotheses a sentence."""

    def advance(self, tokens: Tensor) -> Tensor:
        """Take each hypothesis's last token and return the logits of its next one."""

    def keep(self, sentences: Tensor, hypotheses: Tensor) -> None:
        """Go on with these sentences, each from its row of `hypotheses`."""


class Teacher(Model):
    @abstractmethod
    def forced_logits(self, source: Sentences, target: Sentences) -> Tensor:
        """A packed row for each target token and each end, given the target before it."""

    @abstractmethod
    def start(self, source: Sentences) -> Decoding:
        """Begin with one empty hypothesis for each sentence."""


class Student(Model):
    @abstractmethod
    def generate(self, source: Sentences, lengths: int) -> list[tuple[Sentences, np.ndarray]]:
        """For each of `lengths` lengths, every sentence's translation and its score."""


def _embedding(size: int, dim: int) -> nn.Embedding:
    embedding = nn.Embedding(size, dim)
    nn.init.normal_(embedding.weight, std=dim**-0.5)
    return embedding


class EncoderDecoder(Model):
    """Two Transformer stacks. The target embedding is also the output layer."""

    def __init__(self, shape: Shape, sizes: VocabularySizes) -> None:
        super().__init__()
        self.target_embedding = _embedding(sizes.target, shape.dim)
        self.source_embedding = None if sizes.joint else _embedding(sizes.source, shape.dim)
        self.encoder = Stack(shape, shape.encoder_layers, reads_source=False)
        self.decoder = Stack(shape, shape.decoder_layers, reads_source=True)

    def positions(self, text: Packed) -> Tensor:
        table = sinusoids(text.layout.rows.shape[1], like=self.target_embedding.weight)
        return table.index_select(0, text.positions)

    def encode(self, source: Packed) -> tuple[Tensor, Tensor]:
        """The source's word embeddings and its encoding."""
        words = (self.source_embedding or self.target_embedding)(source.tokens)
        return words, self.encoder(words, self.positions(source), source.layout)

    def logits(self, decoded: Tensor) -> Tensor:
        return decoded @ self.target_embedding.weight.T
