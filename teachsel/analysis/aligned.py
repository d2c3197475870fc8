"""Translations with their word links, from one aligner that is trained once.

Refitting it on each checkpoint's output would move the instrument along with what it measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

from teachsel.analysis.alignment import WordAligner
from teachsel.analysis.tokenizers import word_splitter
from teachsel.cores import cores
from teachsel.formats.token_arrays import Sentences
from teachsel.formats.word_ids import Text, WordIds
from teachsel.smt.symmetrize import Link

_MOST_TRAINING_PAIRS = 200_000
Line = TypeVar("Line")


@dataclass(frozen=True)
class AlignedPair:
    source: list[str]
    target: list[str]
    links: list[Link]


def training_sample(lines: Sequence[Line]) -> Sequence[Line]:
    """As much of a corpus's side as the aligner needs."""
    return lines[:: 1 + len(lines) // _MOST_TRAINING_PAIRS]


def _lowercased(text: Text) -> Text:
    return [[word.lower() for word in words] for words in text]


class FixedAligner:
    def __init__(
        self, source: Sequence[str], target: Sequence[str], tokenizers: tuple[str, str]
    ) -> None:
        self.source_words, self.target_words = map(word_splitter, tokenizers)
        left, right = self.source_words(source), self.target_words(target)
        self._ids = WordIds(_lowercased(left)), WordIds(_lowercased(right))
        self.model = WordAligner(*self._numbered(left, right), cores())

    def align(self, source: Sequence[str], target: Sequence[str]) -> list[AlignedPair]:
        left, right = self.source_words(source), self.target_words(target)
        links = self.model.align(*self._numbered(left, right), "symmetric")
        return list(map(AlignedPair, left, right, links.to_lists()))

    def _numbered(self, left: Text, right: Text) -> tuple[Sentences, Sentences]:
        return self._ids[0].encode(_lowercased(left)), self._ids[1].encode(_lowercased(right))
