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
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class Side(NamedTuple):
    """Sentence s is `words[offsets[s]:offsets[s + 1]]`. Ids count from 0."""

    words: Array
    offsets: Array


class _Occurrences(NamedTuple):
    """Target word w is at `places[starts[w]:starts[w + 1]]`, in the matching `sentences`."""

    starts: Array
    places: Array
    sentences: Array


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
        found = _Occurrences(*_index(*target, int(target.words.max(initial=0)) + 1))
        starts, sources = _cooccurrences(source, found, null)
        table = _Table(starts, sources, np.full(len(sources), _UNIFORM), null)
        tension = INITIAL_TENSION
        for training_pass in range(_TRAINING_PASSES):
            counts, distances = np.zeros(len(sources)), np.zeros(len(starts))
            prior = _diagonal(source, tension)
            _in_stripes(threads, _count, source, target, found, table, prior, counts, distances)
            if training_pass > 0:
                lengths = np.diff(source.offsets), np.diff(target.offsets)
                tension = fit_tension(tension, distances.sum(), *lengths)
            counts += _DIRICHLET
            totals = digamma(np.bincount(sources, counts))
            table = table._replace(probabilities=np.exp(digamma(counts) - totals[sources]))
        return cls(table, tension, threads)

    def align(self, source: Side, target: Side) -> Array:
        """Each target token's source position, or -1. Ids below 0 are words never seen."""
        source = Side(np.where(source.words < 0, self.table.null + 1, source.words), source.offsets)
        found = _Occurrences(*_index(*target, len(self.table.starts) - 1))
        links = np.full(len(target.words), -1, np.int32)
        prior = _diagonal(source, self.tension)
        _in_stripes(self.threads, _choose, source, target, found, self.table, prior, links)
        return links


def _in_stripes(threads: int, function: Callable[..., None], *arguments: Any) -> None:
    stripes = 8 * threads
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(lambda stripe: function(stripe, stripes, *arguments), range(stripes)))


def _diagonal(source: Side, tension: float) -> tuple[Array, float]:
    """exp(tension * i / n) for position i of each source sentence, and the tension."""
    lengths = np.diff(source.offsets)
    positions = np.arange(1, len(source.words) + 1) - np.repeat(source.offsets[:-1], lengths)
    return np.exp(tension * (positions / np.repeat(lengths, lengths))), tension


@_compiled
def _index(words: Array, offsets: Array, types: int) -> tuple[Array, Array, Array]:
    starts = np.zeros(types + 1, np.int64)
    for word in words:
        if word >= 0:
            starts[word + 1] += 1
    starts = np.cumsum(starts)
    free = starts.copy()
    places, sentences = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int32)
    for sentence in range(len(offsets) - 1):
        for place in range(offsets[sentence], offsets[sentence + 1]):
            word = words[place]
            if word >= 0:
                places[free[word]], sentences[free[word]] = place, sentence
                free[word] += 1
    return starts, places, sentences


@_compiled
def _cooccurrences(source: Side, found: _Occurrences, null: int) -> tuple[Array, Array]:
    starts = np.zeros(len(found.starts), np.int64)
    sources = [np.int32(null) for _ in range(0)]
    last_seen_with = np.full(null, -1)
    for word in range(len(starts) - 1):
        if found.starts[word] < found.starts[word + 1]:
            sources.append(np.int32(null))
        for sentence in found.sentences[found.starts[word] : found.starts[word + 1]]:
            for other in source.words[source.offsets[sentence] : source.offsets[sentence + 1]]:
                if last_seen_with[other] != word:
                    last_seen_with[other] = word
                    sources.append(np.int32(other))
        starts[word + 1] = len(sources)
    return starts, np.array(sources)


@numba.njit(inline="always")
def _score(
    words: Array, rising: Array, here: float, given: Array, null: int, scores: Array
) -> float:
    """Fill in the score of each source position, and return NULL's on the same scale."""
    normaliser = 0.0
    for i in range(len(words)):
        # exp(-tension * |i/n - j/m|), without an exponential for every pair.
        closeness = min(rising[i], here) / max(rising[i], here)
        normaliser += closeness
        scores[i] = closeness * given[words[i]]
    return given[null] * normaliser * (_NULL_PRIOR / (1 - _NULL_PRIOR))


@_compiled
def _count(
    stripe: int, stripes: int, source: Side, target: Side, found: _Occurrences, table: _Table,
    prior: tuple[Array, float], counts: Array, distances: Array,
) -> None:  # fmt: skip
    """Expected counts, and for each target word its links' expected distance from the diagonal."""
    rising, tension = prior
    given, expected = np.zeros(table.null + 1), np.zeros(table.null + 1)
    scores = np.empty(np.diff(source.offsets).max())
    for word in range(stripe, len(table.starts) - 1, stripes):
        cells = range(table.starts[word], table.starts[word + 1])
        for cell in cells:
            given[table.sources[cell]] = table.probabilities[cell]
        distance = 0.0
        for k in range(found.starts[word], found.starts[word + 1]):
            sentence = found.sentences[k]
            first, end = source.offsets[sentence], source.offsets[sentence + 1]
            words = source.words[first:end]
            j = found.places[k] - target.offsets[sentence]
            m = target.offsets[sentence + 1] - target.offsets[sentence]
            here = np.exp(tension * ((j + 1) / m))
            unaligned = _score(words, rising[first:end], here, given, table.null, scores)
            share = 1 / (unaligned + scores[: len(words)].sum())
            expected[table.null] += unaligned * share
            # fast_align counts j from 0 here and from 1 elsewhere. Matching it needs the same.
            step, place = 1 / len(words), j / m
            for i in range(len(words)):
                expected[words[i]] += scores[i] * share
                distance += scores[i] * share * abs((i + 1) * step - place)
        distances[word] = distance
        for cell in cells:
            counts[cell] = expected[table.sources[cell]]
            expected[table.sources[cell]] = 0


@_compiled
def _choose(
    stripe: int, stripes: int, source: Side, target: Side, found: _Occurrences, table: _Table,
    prior: tuple[Array, float], links: Array,
) -> None:  # fmt: skip
    rising, tension = prior
    given = np.zeros(table.null + 2)
    scores = np.empty(np.diff(source.offsets).max())
    for word in range(stripe, len(table.starts) - 1, stripes):
        cells = slice(table.starts[word], table.starts[word + 1])
        given[table.sources[cells]] = table.probabilities[cells]
        for k in range(found.starts[word], found.starts[word + 1]):
            sentence = found.sentences[k]
            first, end = source.offsets[sentence], source.offsets[sentence + 1]
            j = found.places[k] - target.offsets[sentence]
            m = target.offsets[sentence + 1] - target.offsets[sentence]
            here = np.exp(tension * ((j + 1) / m))
            words = source.words[first:end]
            best = _score(words, rising[first:end], here, given, table.null, scores)
            for i in range(len(words)):
                if scores[i] > best:
                    best, links[found.places[k]] = scores[i], i
        given[table.sources[cells]] = 0
