"""Lines in, lines out, for any model. How to decode follows from the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from teachsel import events
from teachsel.corpus.vocabulary import Vocabularies
from teachsel.decoding.beam import Hypothesis, beam_search
from teachsel.decoding.one_pass import length_beam_search
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import WEIGHTS, Blueprint, load_weights
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import UNK, Sentences
from teachsel.models.base import Model, Student, Teacher

LONGEST_SOURCE = 4096
_UNKNOWN_SAMPLE, _MOST_UNKNOWN_SHARE = 1000, 0.02
# Source tokens times hypotheses in one batch.
_CPU_BATCH, _GPU_BATCH = 8_000, 100_000


@dataclass(frozen=True)
class Beam:
    """`size` is a teacher's number of hypotheses, or a student's number of lengths."""

    size: int
    length_penalty: float = 1.0
    exact: bool = False

    def limits(self, source_lengths: np.ndarray) -> np.ndarray:
        """Bounded by the source, since an untrained model may never end a sentence."""
        return np.maximum(3 * source_lengths + 10, 200 if self.exact else 0)


@dataclass(frozen=True)
class Translation:
    """`score` is the mean log-probability per token, and `cut` says that the length limit hit."""

    text: str
    score: float | None = None
    cut: bool = False


@dataclass(frozen=True)
class Translator:
    model: Model
    vocabularies: Vocabularies

    @classmethod
    def load(cls, folder: Path, hardware: Hardware) -> Self:
        blueprint = Blueprint.load(folder)
        model = blueprint.build()
        model.load_state_dict(load_weights(folder / WEIGHTS))
        return cls(model.to(hardware.device, hardware.dtype).eval(), blueprint.vocabularies)

    def translate(self, lines: Sequence[str], beam: Beam) -> list[str]:
        return [translations[0].text for translations in self.n_best(lines, beam, 1)]

    def n_best(self, lines: Sequence[str], beam: Beam, count: int) -> list[list[Translation]]:
        """Each line's best translations. A repeated line is decoded once; a blank stays blank."""
        check_lengths(lines, self.vocabularies)
        self.model.eval()
        distinct = distinct_lines(lines)
        source = self.vocabularies.encode_source(distinct)
        limits = beam.limits(source.lengths)
        found: dict[str, list[Translation]] = {}
        for batch in self._batches(source, beam):
            searched = self._search(source.take(batch), limits[batch], beam)
            kept = [
                (i, one) for i, all_ in zip(batch, searched, strict=True) for one in all_[:count]
            ]
            texts = self.vocabularies.target.decode(
                Sentences.from_lists([h.tokens for _, h in kept])
            )
            for (i, hypothesis), text in zip(kept, texts, strict=True):
                cut = isinstance(self.model, Teacher) and len(hypothesis.tokens) >= int(limits[i])
                found.setdefault(distinct[i], []).append(Translation(text, hypothesis.score, cut))
        return [found[line] if line.strip() else [Translation("")] for line in lines]

    def _search(self, source: Sentences, limits: np.ndarray, beam: Beam) -> list[list[Hypothesis]]:
        if isinstance(self.model, Student):
            return length_beam_search(self.model, source, beam.size)
        assert isinstance(self.model, Teacher)
        return beam_search(self.model, source, limits, beam.size, beam.length_penalty)

    def _batches(self, source: Sentences, beam: Beam) -> Iterator[np.ndarray]:
        budget = _CPU_BATCH if self.model.device.type == "cpu" else _GPU_BATCH
        budget //= max(beam.size, 4)
        lengths = source.lengths
        longest_first = np.argsort(-lengths, kind="stable")
        while len(longest_first):
            size = max(1, budget // (lengths[longest_first[0]] + 1))
            yield longest_first[:size]
            longest_first = longest_first[size:]


def distinct_lines(lines: Sequence[str]) -> list[str]:
    """The lines that need decoding."""
    return [line for line in dict.fromkeys(lines) if line.strip()]


def check_lengths(lines: Sequence[str], vocabularies: Vocabularies, name: str = "Input") -> None:
    for number, line in enumerate(lines, 1):
        # A character is at most four byte pieces, so short lines need no encoding.
        if 4 * len(line) < LONGEST_SOURCE:
            continue
        tokens = len(vocabularies.encode_source([line]).tokens)
        if tokens > LONGEST_SOURCE:
            raise TeachselError(
                f"{name}, line {number}: {tokens} tokens, and the limit is {LONGEST_SOURCE}. "
                "Split the text into sentences."
            )


def warn_of_unknown_tokens(lines: Sequence[str], vocabularies: Vocabularies) -> None:
    """Only a model of pre-segmented text or whole words has any."""
    tokens = vocabularies.encode_source(lines[:_UNKNOWN_SAMPLE]).tokens
    if (tokens == UNK).sum() > _MOST_UNKNOWN_SHARE * len(tokens):
        events.warn(
            f"{(tokens == UNK).mean():.0%} of the input's tokens are unknown to the model. "
            "Is it tokenised and segmented as the training text was?"
        )
