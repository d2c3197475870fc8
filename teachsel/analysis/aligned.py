"""Translations with their word links, from one aligner that is trained once.

Refitting it on each checkpoint's output would move the instrument along with what it measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from teachsel.analysis.alignment import WordAligner
from teachsel.analysis.tokenizers import word_splitter
from teachsel.cores import cores
from teachsel.formats.word_ids import Text
from teachsel.smt.symmetrize import Link

_MOST_TRAINING_PAIRS = 200_000


@dataclass(frozen=True)
class AlignedPair:
    source: list[str]
    target: list[str]
    links: list[Link]


def _lowercased(text: Text) -> Text:
    return [[word.lower() for word in words] for words in text]


class FixedAligner:
    def __init__(
        self, source: Sequence[str], target: Sequence[str], tokenizers: tuple[str, str]
    ) -> None:
        self.source_words, self.target_words = map(word_splitter, tokenizers)
        stride = 1 + len(source) // _MOST_TRAINING_PAIRS
        left, right = self.source_words(source[::stride]), self.target_words(target[::stride])
        self.model = WordAligner(_lowercased(left), _lowercased(right), cores())

    def align(self, source: Sequence[str], target: Sequence[str]) -> list[AlignedPair]:
        left, right = self.source_words(source), self.target_words(target)
        links = self.model.align(_lowercased(left), _lowercased(right), "symmetric")
        return list(map(AlignedPair, left, right, links))
