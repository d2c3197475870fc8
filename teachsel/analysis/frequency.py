"""Tokens grouped by how frequent they are in the training targets."""

from typing import Any

import numpy as np

from teachsel.analysis.intervals import share
from teachsel.formats.token_arrays import Sentences

GROUPS = ("1-10", "11-50", "51-500", "501+")
_LAST_RANKS = (10, 50, 500)


class FrequencyRanks:
    def __init__(self, training: Sentences) -> None:
        # The spare last entry takes every token that training never had.
        counts = np.append(np.bincount(training.tokens), 0)
        ranks = np.argsort(np.argsort(-counts, kind="stable")) + 1
        self._groups = np.where(counts > 0, np.searchsorted(_LAST_RANKS, ranks), len(GROUPS) - 1)

    def count(self, tokens: np.ndarray) -> list[int]:
        """How many of the tokens each group holds."""
        groups = self._groups[np.clip(tokens, -1, len(self._groups) - 1)]
        return np.bincount(groups, minlength=len(GROUPS)).tolist()

    def measure(self, text: Sentences) -> dict[str, Any]:
        shares = (share(count, len(text.tokens)) for count in self.count(text.tokens))
        return {"rank_shares": dict(zip(GROUPS, shares, strict=True))}
