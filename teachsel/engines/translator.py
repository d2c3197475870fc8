"""Lines in, lines out, for any model. How to decode follows from the model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Self

import numpy as np
import torch

from teachsel import events
from teachsel.corpus.vocabularies import Vocabularies
from teachsel.decoding.beam import Hypothesis, beam_search
from teachsel.decoding.length_beam import length_beam_search
from teachsel.engines.hardware import Hardware, map_on_threads
from teachsel.engines.model_folder import Blueprint, load_weights
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import UNK, Sentences
from teachsel.models.base import Model, Student, Teacher

_UNKNOWN_SAMPLE, _MOST_UNKNOWN_SHARE = 1000, 0.02
# Source tokens times hypotheses in one batch.
_CPU_BATCH, _GPU_BATCH = 32_000, 100_000


@dataclass(frozen=True)
class Beam:
    """`size` is a teacher's number of hypotheses, or a student's number of lengths.

    A teacher drops hypotheses that are more than `prune` nats behind the best; 0 keeps them all.
    """

    size: int
    length_penalty: float = 1.0
    exact: bool = False
    prune: float = 0.0


@dataclass(frozen=True, slots=True)
class Translation:
    """`score` is the mean log-probability per token, and `cut` says that the length limit hit."""

    text: str
    score: float | None = None
    cut: bool = False


@dataclass(frozen=True)
class Translator:
    model: Model
    blueprint: Blueprint

    @classmethod
    def load(cls, folder: Path, hardware: Hardware, blueprint: Blueprint | None = None) -> Self:
        """`blueprint` replaces the stored one, to decode otherwise."""
        blueprint = blueprint or Blueprint.load(folder)
        model = blueprint.build()
        model.load_state_dict(load_weights(folder))
        return cls(model.to(hardware.device, hardware.dtype).eval(), blueprint)

    @property
    def vocabularies(self) -> Vocabularies:
        return self.blueprint.vocabularies

    def translate(self, lines: Sequence[str], beam: Beam) -> list[str]:
        return [translations[0].text for translations in self.n_best(lines, beam, 1)]

    def n_best(self, lines: Sequence[str], beam: Beam, count: int) -> list[list[Translation]]:
        """Each line's best translations. A repeated line is decoded once; a blank stays blank."""
        check_lengths(lines, self.blueprint)
        distinct = [line for line in dict.fromkeys(lines) if line.strip()]
        source = self.vocabularies.encode("source", distinct)
        limits = self._limits(source.lengths, beam)
        searched = self.search(source, limits, beam, count) if distinct else []
        if not all(searched):
            raise TeachselError("The model's scores are not finite, so its training has diverged.")
        tokens = Sentences.from_lists([one.tokens for one in chain.from_iterable(searched)])
        texts, found = iter(self.vocabularies.target.decode(tokens)), {}
        is_teacher = self.blueprint.is_teacher
        for line, hypotheses, limit in zip(distinct, searched, limits.tolist(), strict=True):
            found[line] = [
                Translation(next(texts), one.score, is_teacher and len(one.tokens) >= limit)
                for one in hypotheses
            ]
        return [found.get(line) or [Translation("")] for line in lines]

    def search(
        self, source: Sentences, limits: np.ndarray, beam: Beam, count: int
    ) -> list[list[Hypothesis]]:
        model = self.model.eval() if self.model.training else self.model

        def search_batch(batch: np.ndarray) -> list[list[Hypothesis]]:
            sources = source.take(batch)
            try:
                if isinstance(model, Student):
                    return length_beam_search(model, sources, beam.size, count)
                assert isinstance(model, Teacher)
                options = beam.size, beam.length_penalty, count, beam.prune or np.inf
                return beam_search(model, sources, limits[batch], *options)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise TeachselError(
                        "Out of GPU memory. Free some, or lower the beam."
                    ) from None
            return [found for half in np.array_split(batch, 2) for found in search_batch(half)]

        batches = list(self._batches(source, beam))
        found = list(chain.from_iterable(map_on_threads(search_batch, batches, model.device)))
        return [found[i] for i in np.argsort(np.concatenate(batches)).tolist()]

    def _limits(self, source_lengths: np.ndarray, beam: Beam) -> np.ndarray:
        """Bounded by the source, since an untrained model may never end a sentence."""
        limits = np.maximum(3 * source_lengths + 10, 200 if beam.exact else 0)
        positions = self.blueprint.settings.learned_positions
        return np.minimum(limits, positions - 1) if positions else limits

    def _batches(self, source: Sentences, beam: Beam) -> Iterator[np.ndarray]:
        budget = _CPU_BATCH if self.model.device.type == "cpu" else _GPU_BATCH
        budget //= max(beam.size, 4)
        lengths = source.lengths
        longest_first = np.argsort(-lengths, kind="stable")
        while len(longest_first):
            size = max(1, budget // (lengths[longest_first[0]] + 1))
            yield longest_first[:size]
            longest_first = longest_first[size:]


def check_lengths(lines: Iterable[str], model: Blueprint, name: str = "Input") -> None:
    longest = model.longest_source
    for number, line in enumerate(lines, 1):
        # A character is at most four byte pieces, so short lines need no encoding.
        if 4 * len(line) < longest:
            continue
        tokens = len(model.vocabularies.encode("source", [line]).tokens)
        if tokens > longest:
            raise TeachselError(
                f"{name}, line {number}: {tokens} tokens, and the limit is {longest}. "
                "Split the text into sentences."
            )


def warn_of_unknown_tokens(lines: Iterable[str], vocabularies: Vocabularies) -> None:
    """Only a model of pre-segmented text or whole words has any."""
    tokens = vocabularies.encode("source", list(islice(lines, _UNKNOWN_SAMPLE))).tokens
    if (tokens == UNK).sum() > _MOST_UNKNOWN_SHARE * len(tokens):
        events.warn(
            f"{(tokens == UNK).mean():.0%} of the input's tokens are unknown to the model. "
            "Is it tokenised and segmented as the training text was?"
        )
