"""What the trainer and the decoders ask of a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.layers import embedding
from teachsel.models.operations import projected_loss, projected_normalisers
from teachsel.models.packing import Packed
from teachsel.settings.schema import Shape

# For each length that a student tries, every sentence's translation and its score.
Candidates = list[tuple[Sentences, np.ndarray]]


@dataclass(frozen=True)
class VocabularySizes:
    source: int
    target: int
    joint: bool


class Model(nn.Module, ABC):
    """The embeddings and the output layer, which every architecture has."""

    # The share of its training that is done, for a loss that follows a schedule.
    progress = 0.0

    def __init__(self, shape: Shape, sizes: VocabularySizes) -> None:
        super().__init__()
        own_source, own_output = not sizes.joint or shape.tie != "all", shape.tie == "none"
        self.target_embedding = embedding(sizes.target, shape.dim)
        self.source_embedding = embedding(sizes.source, shape.dim) if own_source else None
        self.output_embedding = embedding(sizes.target, shape.dim) if own_output else None

    @property
    def device(self) -> torch.device:
        return self.target_embedding.weight.device

    @property
    def output_weight(self) -> Tensor:
        return (self.output_embedding or self.target_embedding).weight

    def pack(self, text: Sentences) -> Packed:
        return Packed.of(text, self.device)

    def embed_source(self, source: Packed) -> Tensor:
        return (self.source_embedding or self.target_embedding)(source.tokens)

    def logits(self, decoded: Tensor) -> Tensor:
        return decoded @ self.output_weight.T

    def logits_of(self, tokens: Tensor, decoded: Tensor) -> Tensor:
        """One token's logit for each row."""
        return torch.linalg.vecdot(decoded.float(), self.output_weight[tokens].float())

    def normalisers(self, decoded: Tensor) -> Tensor:
        return projected_normalisers(decoded, self.output_weight)

    @abstractmethod
    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        """The loss summed over the batch, so that the parts of a batch add up to the whole."""

    @abstractmethod
    def scores(self, source: Sentences, target: Sentences, owners: np.ndarray) -> Tensor:
        """Each target's log-probability per token. Target i translates source `owners[i]`."""


class Decoding(Protocol):
    """An autoregressive model part-way through a batch, with a row for each hypothesis."""

    def advance(self, tokens: Tensor) -> Tensor:
        """Take each hypothesis's last token and return its next state. Filler rows may follow."""

    def keep(self, parents: Tensor) -> None:
        """Go on with one hypothesis for each of these rows."""


class Teacher(Model):
    """As in fairseq, a source ends with the end symbol, and the decoder starts from it."""

    @abstractmethod
    def forward(self, source: Sentences, target: Sentences) -> Tensor:
        """The state before each target token and each end symbol, packed."""

    @abstractmethod
    def start(self, source: Sentences) -> Decoding:
        """Begin with one empty hypothesis for each sentence."""

    def loss(self, source: Sentences, target: Sentences, smoothing: float) -> Tensor:
        gold = self.pack(target.ending_with(EOS)).tokens
        return projected_loss(self(source, target), self.output_weight, gold, smoothing)

    def forced_logits(self, source: Sentences, target: Sentences) -> Tensor:
        return self.logits(self(source, target))

    def log_probabilities(self, source: Sentences, target: Sentences) -> Tensor:
        """Of each target token and each end symbol, packed, without filler."""
        gold, decoded = self.pack(target.ending_with(EOS)).tokens, self(source, target)
        scores = self.logits_of(gold, decoded) - self.normalisers(decoded)
        return scores[: len(target.tokens) + len(target)]

    def scores(self, source: Sentences, target: Sentences, owners: np.ndarray) -> Tensor:
        gold = self.pack(target.ending_with(EOS))
        return gold.sums(self.log_probabilities(source.take(owners), target)) / gold.layout.lengths


class Student(Model):
    @abstractmethod
    def generate(self, source: Sentences, lengths: int) -> Candidates:
        """Translate with each of `lengths` lengths. Start and end symbols may remain."""

    def can_learn(self, source: Sentences, target: Sentences) -> np.ndarray:
        """Which pairs count in the loss."""
        return np.ones(len(source), bool)
