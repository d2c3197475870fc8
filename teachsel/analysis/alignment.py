"""Word alignment of tokenised sentences, in either direction or both."""

from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from teachsel.formats.word_ids import Text, WordIds
from teachsel.smt.aligner import Aligner, Side
from teachsel.smt.symmetrize import Link, grow_diag_final_and

Direction = Literal["forward", "reverse", "symmetric"]


class WordAligner:
    """Learns from one corpus and aligns any. A pair with an empty side has no links."""

    def __init__(self, source: Text, target: Text, threads: int = 1) -> None:
        self._threads = threads
        usable = [pair for pair in zip(source, target, strict=True) if all(pair)]
        sides = [pair[0] for pair in usable], [pair[1] for pair in usable]
        self._ids = [WordIds(side) for side in sides]
        self._training = self._encode(*sides)

    @cached_property
    def forward(self) -> Aligner:
        return Aligner.train(self._training[0], self._training[1], self._threads)

    @cached_property
    def reverse(self) -> Aligner:
        return Aligner.train(self._training[1], self._training[0], self._threads)

    def align(self, source: Text, target: Text, direction: Direction) -> list[list[Link]]:
        """Each pair's (source position, target position) links."""
        if not self._ids[0].words:
            return [[] for _ in source]
        left, right = self._encode(source, target)
        if direction != "reverse":
            chosen = _by_sentence(self.forward.align(left, right), right)
            forward = [[(i, j) for j, i in enumerate(each) if i >= 0] for each in chosen]
            if direction == "forward":
                return forward
        chosen = _by_sentence(self.reverse.align(right, left), left)
        reverse = [[(i, j) for i, j in enumerate(each) if j >= 0] for each in chosen]
        if direction == "reverse":
            return reverse
        return [grow_diag_final_and(set(a), set(b)) for a, b in zip(forward, reverse, strict=True)]

    def _encode(self, source: Text, target: Text) -> list[Side]:
        encoded = (ids.encode(text) for ids, text in zip(self._ids, (source, target), strict=True))
        return [Side(text.tokens, text.offsets) for text in encoded]


def _by_sentence(values: np.ndarray, side: Side) -> list[list[int]]:
    flat, offsets = values.tolist(), side.offsets.tolist()
    return [flat[start:end] for start, end in pairwise(offsets)]
