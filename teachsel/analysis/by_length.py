"""BLEU for short, middling and long sources."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from teachsel.analysis.quality import Bleu


def bleu_by_length(bleu: Bleu, source_words: Sequence[int]) -> dict[str, float]:
    """By quartile of the source's length, keyed by the range of its word counts."""
    lengths = np.array(source_words)
    edges = np.unique(np.quantile(lengths, [0.25, 0.5, 0.75, 1], method="lower"))
    groups = [(lengths > low) & (lengths <= high) for low, high in pairwise([-1, *edges])]
    return {_range_name(lengths[group]): Bleu(bleu.statistics[group], "").score for group in groups}


def _range_name(lengths: np.ndarray) -> str:
    low, high = lengths.min(), lengths.max()
    return f"{low}-{high}" if low < high else str(low)
