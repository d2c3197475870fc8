"""The choice of one translation for each sentence, from several checkpoints' n-best lists."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from teachsel.store.files import checked
from teachsel.store.records import Method

UNLISTED = np.iinfo(np.int32).max
# Below any score that a model gives, yet finite, so that some translation always wins.
_HOPELESS = -1000.0


@dataclass(frozen=True)
class Table:
    """A row for each distinct translation, grouped by sentence.

    `ranks[row, i]` is its place in the list of `steps[i]`, and `cut` says that it never ended.
    """

    steps: np.ndarray
    sentences: np.ndarray
    ranks: np.ndarray
    lengths: np.ndarray
    cut: np.ndarray
    teacher: np.ndarray
    frs: np.ndarray

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(checked(path)) as arrays:
            return cls(**arrays)

    def pick(self, method: Method, student: np.ndarray | None) -> np.ndarray:
        """Each sentence's row. Only a pool needs the `student`'s scores."""
        totals = np.zeros(len(self.sentences))
        if weights := method.weights:
            assert student is not None
            totals += weights.teacher * self.teacher + weights.student * student.clip(_HOPELESS)
            totals += weights.monotonicity * self.frs + weights.length * np.log1p(self.lengths)
        # A loop that never ends, and an empty line, can both score well per token.
        broken, unlisted = self.cut | (self.lengths == 0), ~self._listed(method).any(1)
        order = np.lexsort((-totals, broken, unlisted, self.sentences))
        return order[np.flatnonzero(np.diff(self.sentences, prepend=-1))]

    def credit(self, method: Method, rows: np.ndarray) -> np.ndarray:
        """How many of the rows each of the method's steps gave. Steps that agree share a row."""
        listed = self._listed(method)[rows]
        return (listed / listed.sum(1, keepdims=True)).sum(0)

    def _listed(self, method: Method) -> np.ndarray:
        return self.ranks[:, np.searchsorted(self.steps, method.steps)] < (method.n_best or 1)
