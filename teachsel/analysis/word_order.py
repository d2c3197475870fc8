"""The word-order instrument: one aligner, trained once, measures every set of translations."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from teachsel.analysis.alignment import WordAligner
from teachsel.analysis.reordering import sentence_scores
from teachsel.analysis.tokenizers import word_splitter


@dataclass(frozen=True)
class OrderScores:
    """One entry a sentence, None where it has too few words or links."""

    frs: list[float | None]
    kendall: list[float | None]

    @property
    def mean_frs(self) -> float | None:
        return _mean(self.frs)

    @property
    def mean_kendall(self) -> float | None:
        return _mean(self.kendall)


def _mean(scores: list[float | None]) -> float | None:
    measured = [score for score in scores if score is not None]
    return fmean(measured) if measured else None


class WordOrder:
    """Refitting on each checkpoint's output would move the aligner as well as the word order."""

    def __init__(
        self,
        source: Sequence[str],
        target: Sequence[str],
        tokenizers: tuple[str, str],
        threads: int,
    ) -> None:
        self.source_words, self.target_words = map(word_splitter, tokenizers)
        self.aligner = WordAligner(self.source_words(source), self.target_words(target), threads)

    def measure(self, source: Sequence[str], translations: Sequence[str]) -> OrderScores:
        words = self.source_words(source)
        links = self.aligner.align(words, self.target_words(translations), "symmetric")
        scores = list(map(sentence_scores, links, map(len, words)))
        return OrderScores([frs for frs, _ in scores], [kendall for _, kendall in scores])
