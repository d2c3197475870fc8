"""fast_align's model (Dyer, Chahuneau and Smith 2013), as `fast_align -d -o -v` estimates it.

The corpus is walked one target word type at a time. That word's probabilities then fit a dense
vector, so nothing is hashed, and threads never share a count, so their number changes nothing.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from scipy.special import digamma

from teachsel.smt.tension import INITIAL_TENSION, fit_tension

Array = np.ndarray
_NULL_PRIOR = 0.08
_DIRICHLET = 0.01
_TRAINING_PASSES = 4
_UNIFORM = 1e-9
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc"})


class Side(NamedTuple):
    """Sentence s is `words[offsets[s]:offsets[s + 1]]`. Ids count from 0."""

    words: Array
    offsets: Array


class _Occurrences(NamedTuple):
    """Target word w occurs in `rows[starts[w]:starts[w + 1]]`.

    A row has all that a pass needs, so that only the source's words are read out of order: where
    the source starts, its length n, the word's position j, the target's length m, and its place.
    """

    starts: Array
    rows: Array


class _Prior(NamedTuple):
    """exp(±tension * i / n) for i from 1 to n, from `starts[n]` on."""

    starts: Array
    rising: Array
    falling: Array


class _Table(NamedTuple):
    """For target word w, `starts[w]:starts[w + 1]` of the source words that it occurs with.

    The NULL word has the id `null`, which is above every source word's.
    """

    starts: Array
    sources: Array
    probabilities: Array
    null: int


@dataclass(frozen=True)
class Aligner:
    table: _Table
    tension: float
    threads: int

    @classmethod
    def train(cls, source: Side, target: Side, threads: int = 1) -> Self:
        """Every sentence needs at least one word on each side."""
        null = int(source.words.max(initial=0)) + 1
        found = _Occurrences(*_index(source, target, int(target.words.max(initial=0)) + 1))
        starts, sources = _cooccurrences(source.words, found, null)
        table = _Table(starts, sources, np.full(len(sources), _UNIFORM), null)
        tension = INITIAL_TENSION
        for training_pass in range(_TRAINING_PASSES):
            counts, distances = np.zeros(len(sources)), np.zeros(len(starts))
            prior = _diagonal(source, target, tension)
            _in_stripes(threads, _count, source.words, found, table, prior, counts, distances)
            if training_pass > 0:
                lengths = np.diff(source.offsets), np.diff(target.offsets)
                tension = fit_tension(tension, distances.sum(), *lengths)
            counts += _DIRICHLET
            totals = digamma(np.bincount(sources, counts))
            table = table._replace(probabilities=np.exp(digamma(counts) - totals[sources]))
        return cls(table, tension, threads)

    def align(self, source: Side, target: Side) -> Array:
        """Each target token's source position, or -1. A word never seen may have any other id."""
        null, types = self.table.null, len(self.table.starts) - 1
        unseen = (source.words < 0) | (source.words >= null)
        source = source._replace(words=np.where(unseen, null + 1, source.words))
        target = target._replace(words=np.where(target.words < types, target.words, -1))
        found = _Occurrences(*_index(source, target, types))
        links = np.full(len(target.words), -1, np.int32)
        prior = _diagonal(source, target, self.tension)
        _in_stripes(self.threads, _choose, source.words, found, self.table, prior, links)
        return links


def _in_stripes(threads: int, function: Callable[..., None], *arguments: Any) -> None:
    stripes = 8 * threads
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda stripe: function(stripe, stripes, *arguments), range(stripes)))


def _diagonal(source: Side, target: Side, tension: float) -> _Prior:
    occurs = np.bincount(np.concatenate([np.diff(source.offsets), np.diff(target.offsets)])) > 0
    lengths = np.arange(len(occurs)) * occurs
    starts = np.cumsum(lengths) - lengths
    positions = np.arange(1, lengths.sum() + 1) - np.repeat(starts, lengths)
    rising = np.exp(tension * (positions / np.repeat(lengths, lengths)))
    return _Prior(starts, rising, 1 / rising)


@_compiled
def _index(source: Side, target: Side, types: int) -> tuple[Array, Array]:
    starts = np.zeros(types + 1, np.int64)
    for word in target.words:
        if word >= 0:
            starts[word + 1] += 1
    starts = np.cumsum(starts)
    free, rows = starts.copy(), np.empty((starts[-1], 5), np.uint32)
    for s in range(len(target.offsets) - 1):
        first, n = source.offsets[s], source.offsets[s + 1] - source.offsets[s]
        start, m = target.offsets[s], target.offsets[s + 1] - target.offsets[s]
        for j in range(m):
            word = target.words[start + j]
            if word >= 0:
                for column, value in enumerate((first, n, j, m, start + j)):
                    rows[free[word], column] = value
                free[word] += 1
    return starts, rows


@_compiled
def _cooccurrences(source: Array, found: _Occurrences, null: int) -> tuple[Array, Array]:
    starts = np.zeros(len(found.starts), np.int64)
    sources, count = np.empty(2 * null + 2, np.int32), 0
    last_seen_with = np.full(null, -1, np.int32)
    for word in range(len(starts) - 1):
        if len(sources) - count < null + 2:
            sources = np.concatenate((sources, sources))
        sources[count] = null
        count += found.starts[word] < found.starts[word + 1]
        for k in range(found.starts[word], found.starts[word + 1]):
            first = found.rows[k, 0]
            for place in range(first, first + found.rows[k, 1]):
                # Written always and kept if new, as a branch here is seldom predicted.
                other = sources[count] = source[place]
                count += last_seen_with[other] != word
                last_seen_with[other] = word
        starts[word + 1] = count
    return starts, sources[:count].copy()


@numba.njit(inline="always")
def _score(
    source: Array, rows: Array, k: int, prior: _Prior, given: Array, null: int, scores: Array
) -> float:
    """Fill in the score of each source position, and return NULL's on the same scale."""
    first, n, j, m = rows[k, 0], rows[k, 1], rows[k, 2], rows[k, 3]
    here, start = prior.starts[m] + j, np.uint64(prior.starts[n])
    up, down, normaliser = prior.rising[here], prior.falling[here], 0.0
    for i in range(np.uint64(n)):
        # exp(-tension * |i/n - j/m|), without an exponential for every pair.
        closeness = min(prior.rising[start + i] * down, prior.falling[start + i] * up)
        normaliser += closeness
        scores[i] = closeness * given[np.uint32(source[first + i])]
    return given[null] * normaliser * (_NULL_PRIOR / (1 - _NULL_PRIOR))


@_compiled
def _count(
    stripe: int, stripes: int, source: Array, found: _Occurrences, table: _Table, prior: _Prior,
    counts: Array, distances: Array,
) -> None:  # fmt: skip
    """Expected counts, and for each target word its links' expected distance from the diagonal."""
    given, expected = np.zeros(table.null + 1), np.zeros(table.null + 1)
    scores, rows = np.empty(len(prior.starts)), found.rows
    for word in range(stripe, len(table.starts) - 1, stripes):
        cells = range(table.starts[word], table.starts[word + 1])
        for cell in cells:
            given[table.sources[cell]] = table.probabilities[cell]
        distance = 0.0
        for k in range(found.starts[word], found.starts[word + 1]):
            unaligned = total = _score(source, rows, k, prior, given, table.null, scores)
            first, n = rows[k, 0], np.uint64(rows[k, 1])
            # fast_align counts j from 0 here and from 1 elsewhere. Matching it needs the same.
            step, place, spread = 1 / n, rows[k, 2] / rows[k, 3], 0.0
            for i in range(n):
                total += scores[i]
                spread += scores[i] * abs((i + 1.0) * step - place)
            share = 1 / total
            distance += spread * share
            expected[table.null] += unaligned * share
            for i in range(n):
                expected[np.uint32(source[first + i])] += scores[i] * share
        distances[word] = distance
        for cell in cells:
            counts[cell] = expected[table.sources[cell]]
            expected[table.sources[cell]] = 0


@_compiled
def _choose(
    stripe: int, stripes: int, source: Array, found: _Occurrences, table: _Table, prior: _Prior,
    links: Array,
) -> None:  # fmt: skip
    given, scores, rows = np.zeros(table.null + 2), np.empty(len(prior.starts)), found.rows
    for word in range(stripe, len(table.starts) - 1, stripes):
        cells = slice(table.starts[word], table.starts[word + 1])
        given[table.sources[cells]] = table.probabilities[cells]
        for k in range(found.starts[word], found.starts[word + 1]):
            best, choice = _score(source, rows, k, prior, given, table.null, scores), -1
            for i in range(rows[k, 1]):
                if scores[i] > best:
                    best, choice = scores[i], i
            links[rows[k, 4]] = choice
        given[table.sources[cells]] = 0
