"""Which pairs of a training corpus are dropped, and why."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from teachsel.corpus.reading import ParallelText
from teachsel.corpus.splitting import identities
from teachsel.settings.schema import Data


class Cleaning:
    """A pair keeps the first reason that is found for it."""

    def __init__(self, text: ParallelText) -> None:
        self.text = text
        self.sources = identities(text.source)
        self._reasons = [""]
        self._codes = np.zeros(len(text), np.uint8)
        blank_targets = np.fromiter((not line.strip() for line in text.target), bool)
        self.drop((self.sources == identities([""])) | blank_targets, "empty")

    @property
    def kept(self) -> np.ndarray:
        return self._codes == 0

    @cached_property
    def targets(self) -> np.ndarray:
        return identities(self.text.target)

    def drop(self, pairs: np.ndarray, reason: str) -> None:
        self._codes[pairs & self.kept] = len(self._reasons)
        self._reasons.append(reason)

    def drop_by_length(self, source: np.ndarray, target: np.ndarray, settings: Data) -> None:
        longer, shorter = np.maximum(source, target), np.minimum(source, target)
        self.drop(longer > settings.max_length, "too long")
        self.drop(longer > settings.max_length_ratio * shorter, "length ratio")

    def dropped(self) -> Iterator[tuple[int, str]]:
        """Line numbers and reasons."""
        for i in np.flatnonzero(self._codes).tolist():
            yield self.text.first_line + i, self._reasons[self._codes[i]]

    def counts(self) -> Counter[str]:
        return Counter(reason for _, reason in self.dropped())
