"""Word alignment of numbered words, in either direction or both."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import Sentences, offsets_of
from teachsel.smt.aligner import Aligner, Side
from teachsel.smt.symmetrize import Link, grow_diag_final_and

Direction = Literal["forward", "reverse", "symmetric"]
_BLOCK_SENTENCES = 50_000
_MOST_WORDS = 4096


def check_word_counts(counts: np.ndarray, name: object) -> None:
    """A pair's time and memory grow with the product of its lengths."""
    if len(too_long := np.flatnonzero(counts > _MOST_WORDS)):
        raise TeachselError(
            f"{name}, line {too_long[0] + 1}: {counts[too_long[0]]} words, and the limit is "
            f"{_MOST_WORDS}. Split the text into sentences."
        )


@dataclass(frozen=True)
class Links:
    """Sentence s has the (source, target) positions in `pairs[offsets[s]:offsets[s + 1]]`."""

    pairs: np.ndarray
    offsets: np.ndarray

    def to_lists(self) -> list[list[Link]]:
        links: list[Link] = list(zip(*self.pairs.T.tolist(), strict=True))
        return [links[start:end] for start, end in pairwise(self.offsets.tolist())]

    def pharaoh(self) -> Iterator[str]:
        """Blocks of lines such as "0-0 2-1"."""
        width = int(self.pairs.max(initial=0)) + 1
        for first in range(0, len(self.offsets) - 1, _BLOCK_SENTENCES):
            offsets = self.offsets[first : first + _BLOCK_SENTENCES + 1]
            linked = self.pairs[offsets[0] : offsets[-1]].astype(np.int64) @ [width, 1]
            codes = np.insert(linked, offsets[1:] - offsets[0], -1).tolist()
            names = {code: "{}-{} ".format(*divmod(code, width)) for code in set(codes)} | {
                -1: "\n"
            }
            yield "".join(map(names.__getitem__, codes)).replace(" \n", "\n")


class WordAligner:
    """Learns from one corpus and aligns any. A pair with an empty side has no links."""

    def __init__(self, source: Sentences, target: Sentences, threads: int = 1) -> None:
        usable = (source.lengths > 0) & (target.lengths > 0)
        if not usable.all():
            source, target = (side.take(np.flatnonzero(usable)) for side in (source, target))
        self._source, self._target, self._threads = _side(source), _side(target), threads

    @cached_property
    def forward(self) -> Aligner:
        return Aligner.train(self._source, self._target, self._threads)

    @cached_property
    def reverse(self) -> Aligner:
        return Aligner.train(self._target, self._source, self._threads)

    def align(self, source: Sentences, target: Sentences, direction: Direction) -> Links:
        left, right = _side(source), _side(target)
        if not len(self._source.words):
            return Links(np.zeros((0, 2), np.int32), np.zeros_like(left.offsets))
        if direction == "forward":
            return _links(self.forward.align(left, right), target, given_first=True)
        reverse = self.reverse.align(right, left)
        if direction == "reverse":
            return _links(reverse, source, given_first=False)
        forward = self.forward.align(left, right)
        return Links(*grow_diag_final_and(forward, reverse, left.offsets, right.offsets))


def _side(text: Sentences) -> Side:
    return Side(text.tokens, text.offsets)


def _links(chosen: np.ndarray, text: Sentences, given_first: bool) -> Links:
    """`chosen` has the other side's position, or -1, for each token of `text`."""
    linked = chosen >= 0
    own = (np.arange(len(chosen)) - np.repeat(text.offsets[:-1], text.lengths)).astype(np.int32)
    columns = chosen[linked], own[linked]
    pairs = np.stack(columns if given_first else columns[::-1], axis=1)
    return Links(pairs, offsets_of(linked)[text.offsets])
