"""Rates of empty, repeated and unaligned output."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from teachsel.analysis.aligned import AlignedPair
from teachsel.analysis.intervals import share
from teachsel.formats.word_ids import Text


def repeated_share(text: Text) -> float | None:
    """Of the words, those that repeat the word before."""
    return share(sum(a == b for words in text for a, b in pairwise(words)), sum(map(len, text)))


def length_error(text: Text, references: Text) -> float | None:
    """The words that the sentences have too many or too few, as a share of the references'."""
    gaps = (abs(len(ours) - len(human)) for ours, human in zip(text, references, strict=True))
    return share(sum(gaps), sum(map(len, references)))


def fault_rates(pairs: Sequence[AlignedPair]) -> dict[str, Any]:
    pairs = [pair for pair in pairs if pair.source]
    words = sum(len(pair.target) for pair in pairs)
    aligned = sum(len({j for _, j in pair.links}) for pair in pairs)
    return {
        "empty_share": share(sum(not pair.target for pair in pairs), len(pairs)),
        "repeated_share": repeated_share([pair.target for pair in pairs]),
        "unaligned_share": share(words - aligned, words),
    }
