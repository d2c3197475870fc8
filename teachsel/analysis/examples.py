"""A few sentences to follow through training, with their words grouped in aligned chunks."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from teachsel.analysis.aligned import AlignedPair
from teachsel.analysis.reordering import permutation
from teachsel.store.records import Word

_IDEAL_CHUNKS = 4
_MOST_CANDIDATES = 1000
_READABLE_LENGTHS = range(6, 15)


def _chunks(pair: AlignedPair) -> list[int]:
    """Each source word's chunk: a run of words that stays together in the translation."""
    order = permutation(pair.links, len(pair.source))
    joined = {after for before, after in pairwise(order) if after == before + 1}
    return list(accumulate(int(i not in joined) for i in range(len(order))))


class Examples:
    """Chunks are set by the references, so a chunk keeps its number at every step."""

    def __init__(self, references: Sequence[AlignedPair], count: int) -> None:
        def unsuitability(i: int) -> tuple[bool, int, int]:
            pair = references[i]
            unaligned = len(pair.source) - len({source for source, _ in pair.links})
            chunks = max(_chunks(pair), default=0)
            return len(pair.source) not in _READABLE_LENGTHS, abs(chunks - _IDEAL_CHUNKS), unaligned

        distinct = {tuple(pair.source): i for i, pair in enumerate(references[:_MOST_CANDIDATES])}
        chosen = sorted(distinct.values(), key=unsuitability)[:count]
        self._chunks = {i: _chunks(references[i]) for i in chosen}
        self.sources = [
            list(zip(references[i].source, self._chunks[i], strict=True)) for i in chosen
        ]

    def translations(self, pairs: Sequence[AlignedPair]) -> list[list[Word]]:
        found = []
        for i, chunks in self._chunks.items():
            chunk_of = {j: chunks[source] for source, j in reversed(pairs[i].links)}
            found.append([(word, chunk_of.get(j)) for j, word in enumerate(pairs[i].target)])
        return found
