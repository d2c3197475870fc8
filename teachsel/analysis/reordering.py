"""How far a translation's word order is from its source's, in the convention of Talbot et al."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise
from statistics import fmean

from teachsel.smt.symmetrize import Link

# The paper's limit: one swap weighs too much in a shorter sentence.
_KENDALL_MIN_WORDS = 10


def permutation(links: Sequence[Link], length: int) -> list[int]:
    """Source positions in target order. An unaligned word goes just before the next aligned one."""
    first_link = dict(sorted(links, reverse=True))
    keys = [math.inf] * (length + 1)
    for i in reversed(range(length)):
        keys[i] = first_link.get(i, keys[i + 1])
    return sorted(range(length), key=keys.__getitem__)


def fuzzy_reordering_score(order: Sequence[int]) -> float:
    """1 for a monotonic order, and 0 if no two neighbours stay together."""
    return fmean(after == before + 1 for before, after in pairwise(order))


def kendall_distance(order: Sequence[int]) -> float:
    """The share of pairs of words that are swapped."""
    return fmean(before > after for before, after in combinations(order, 2))


def sentence_scores(links: Sequence[Link], length: int) -> tuple[float | None, float | None]:
    """FRS and Kendall distance. Fewer than two aligned source words say nothing about order."""
    if len({i for i, _ in links}) < 2:
        return None, None
    order = permutation(links, length)
    kendall = kendall_distance(order) if length >= _KENDALL_MIN_WORDS else None
    return fuzzy_reordering_score(order), kendall
