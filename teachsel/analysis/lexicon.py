"""Complexity and faithfulness of a corpus (Zhou, Neubig and Gu 2020), from link counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from math import log
from statistics import fmean
from typing import Any

from teachsel.analysis.aligned import AlignedPair

# Stands in for the probability of a translation that the corpus never uses.
_FLOOR = 1e-4
Lexicon = dict[str, dict[str, float]]


def lexicon_of(pairs: Sequence[AlignedPair]) -> Lexicon:
    """p(target word | source word), for each source word that has a link."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pair in pairs:
        for i, j in pair.links:
            counts[pair.source[i].lower()][pair.target[j].lower()] += 1
    totals = {word: row.total() for word, row in counts.items()}
    return {word: {y: n / totals[word] for y, n in row.items()} for word, row in counts.items()}


def lexical_scores(pairs: Sequence[AlignedPair], real: Lexicon) -> dict[str, Any]:
    """The mean entropy of a word's translations, and their mean divergence from `real`."""
    lexicon = lexicon_of(pairs)
    entropies = [sum(-p * log(p) for p in row.values()) for row in lexicon.values()]
    divergences = [
        sum(p * log(p / lexicon.get(word, {}).get(y, _FLOOR)) for y, p in row.items())
        for word, row in real.items()
    ]
    return {
        "complexity": fmean(entropies) if entropies else None,
        "faithfulness": fmean(divergences) if divergences else None,
    }
