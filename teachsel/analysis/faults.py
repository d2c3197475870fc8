"""Rates of empty, repeated and unaligned output."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from teachsel.analysis.aligned import AlignedPair
from teachsel.analysis.intervals import share


def fault_rates(pairs: Sequence[AlignedPair]) -> dict[str, Any]:
    pairs = [pair for pair in pairs if pair.source]
    words = sum(len(pair.target) for pair in pairs)
    repeats = sum(a == b for pair in pairs for a, b in pairwise(pair.target))
    aligned = sum(len({j for _, j in pair.links}) for pair in pairs)
    return {
        "empty_share": share(sum(not pair.target for pair in pairs), len(pairs)),
        "repeated_share": share(repeats, words),
        "unaligned_share": share(words - aligned, words),
    }
