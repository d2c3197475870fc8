"""Modified Kneser-Ney language models, as `lmplz --discount_fallback` estimates them.

An n-gram's id is the rank of (id of its first n - 1 words, last word), so counting is sorting,
looking up is bisection, and the models of all orders share one set of tables.
"""

from dataclasses import dataclass

import numpy as np

Array = np.ndarray
SYMBOLS = ("<unk>", "<s>", "</s>")
_UNKNOWN, _START, _END = range(3)
_FALLBACK_DISCOUNTS = (0, 0.5, 1, 1.5)


@dataclass(frozen=True)
class _Table:
    """The n-grams of one length. `suffixes` are the ids of their last n - 1 words."""

    keys: Array
    counts: Array
    suffixes: Array
    first_words: Array


@dataclass(frozen=True)
class _Estimate:
    probabilities: Array
    context_backoffs: Array
    fell_back: bool


class NgramModels:
    """Sentence s is `tokens[offsets[s]:offsets[s + 1]]`. A token below 0 is unknown."""

    def __init__(self, tokens: Array, offsets: Array, highest_order: int) -> None:
        first_places = np.full(tokens.max(initial=0) + 1, len(tokens))
        np.minimum.at(first_places, tokens, np.arange(len(tokens)))
        seen = np.flatnonzero(first_places < len(tokens))
        # lmplz numbers words as they appear, which decides `_last_ngram`.
        self.tokens = seen[np.argsort(first_places[seen])]
        self.size = len(SYMBOLS) + len(seen)
        self._ids = np.full(tokens.max(initial=0) + 2, _UNKNOWN, np.int32)
        self._ids[self.tokens] = np.arange(len(SYMBOLS), self.size)
        words = ids = self._wrap(tokens, offsets)
        everything = np.arange(self.size, dtype=np.int32)
        counts = np.bincount(words, minlength=self.size)
        counts[_START] = 0
        self._tables = {1: _Table(everything, counts, 0 * everything, everything)}
        for n in range(2, highest_order + 1):
            places, keys = self._extend(ids, words)
            keys, places = _sorted_together(keys, places)
            is_first = np.append(True, keys[1:] != keys[:-1])[: len(keys)]
            firsts = np.flatnonzero(is_first)
            keys, counts = keys[firsts], np.diff(firsts, append=len(places)).astype(np.int32)
            first_words = self._tables[n - 1].first_words[keys // self.size]
            self._tables[n] = _Table(keys, counts, ids[places[firsts]], first_words)
            ids = np.full(len(words), -1, np.int32)
            ids[places] = np.cumsum(is_first, dtype=np.int32) - 1
        self._estimates: dict[tuple[int, bool], _Estimate] = {}

    def score(self, tokens: Array, offsets: Array, order: int) -> Array:
        """Each sentence's log10 probability, its end included."""
        words = ids = self._wrap(tokens, offsets)
        probabilities = self._estimate(1, order).probabilities[words]
        for n in range(2, order + 1):
            estimate, known = self._estimate(n, order), self._tables[n].keys
            places, keys = self._extend(ids, words)
            probabilities[places] *= estimate.context_backoffs[keys // self.size]
            ranks = np.searchsorted(known, keys)
            found = ranks < len(known)
            found[found] = known[ranks[found]] == keys[found]
            probabilities[places[found]] = estimate.probabilities[ranks[found]]
            ids = np.full(len(words), -1)
            ids[places[found]] = ranks[found]
        starts = words == _START
        probabilities[starts] = 1
        return np.bincount(np.cumsum(starts) - 1, np.log10(probabilities))

    def fell_back(self, order: int) -> bool:
        """Whether the text was too small or too repetitive to estimate some discounts from."""
        return any(self._estimate(n, order).fell_back for n in range(1, order + 1))

    def entries(self, n: int, order: int) -> tuple[Array, Array, Array, Array | None]:
        """The n-grams' context ids, last words, log10 probabilities and log10 backoffs."""
        contexts, words = np.divmod(self._tables[n].keys, self.size)
        backoffs = np.log10(self._estimate(n + 1, order).context_backoffs) if n < order else None
        return contexts, words, np.log10(self._estimate(n, order).probabilities), backoffs

    def _wrap(self, tokens: Array, offsets: Array) -> Array:
        words = self._ids[np.clip(tokens, -1, len(self._ids) - 1)]
        places = np.stack([offsets[:-1], offsets[1:]], axis=1).ravel()
        return np.insert(words, places, np.tile([_START, _END], len(offsets) - 1))

    def _extend(self, ids: Array, words: Array) -> tuple[Array, Array]:
        """Where a known n-gram is followed by a word of its sentence, and the longer one's key."""
        places = np.flatnonzero((ids[:-1] >= 0) & (words[1:] != _START)) + 1
        return places, ids[places - 1].astype(np.int64) * self.size + words[places]

    def _estimate(self, n: int, order: int) -> _Estimate:
        """Below a model's own order, the estimate is the same for every model."""
        if (n, n == order) in self._estimates:
            return self._estimates[n, n == order]
        table = self._tables[n]
        counts = tallied = table.counts
        if n < order:
            preceding_words = np.bincount(self._tables[n + 1].suffixes, minlength=len(counts))
            counts = np.where(table.first_words == _START, counts, preceding_words)
            tallied, last = counts.copy(), self._last_ngram(n)
            tallied[last] = table.counts[last]
        discounts = _discounts(tallied)
        taken = np.array(discounts or _FALLBACK_DISCOUNTS)[np.minimum(counts, 3)]
        contexts = table.keys // self.size
        size = len(self._tables[n - 1].keys) if n > 1 else 1
        totals = np.bincount(contexts, counts, size)
        backoffs = np.ones(size)
        np.divide(np.bincount(contexts, taken, size), totals, out=backoffs, where=totals > 0)
        lower = (
            self._estimate(n - 1, order).probabilities[table.suffixes]
            if n > 1
            else 1 / (self.size - 1)
        )
        probabilities = (counts - taken) / totals[contexts] + backoffs[contexts] * lower
        if n == 1:
            probabilities[_START] = 1
        self._estimates[n, n == order] = _Estimate(probabilities, backoffs, discounts is None)
        return self._estimates[n, n == order]

    def _last_ngram(self, n: int) -> Array:
        """No id or one: the n-gram that lmplz reads last, and tallies with its raw count."""
        if n == 1:
            return np.array([self.size - 1])
        table = self._tables[n]
        longer = np.flatnonzero(np.isin(table.suffixes, self._last_ngram(n - 1)))
        return longer[np.argsort(table.first_words[longer])[-1:]]


def _sorted_together(keys: Array, places: Array) -> tuple[Array, Array]:
    """In the order of `keys`. Packed in one number they sort several times as fast."""
    bits = int(places.max(initial=0)).bit_length()
    if int(keys.max(initial=0)).bit_length() + bits > 64:
        order = np.argsort(keys)
        return keys[order], places[order]
    packed = ((keys << bits) | places).view(np.uint64)
    packed.sort()
    return (packed >> bits).view(np.int64), (packed & (2**bits - 1)).view(np.int64)


def _discounts(counts: Array) -> list[float] | None:
    """For counts of 0, 1, 2 and 3 or more (Chen and Goodman 1998), if they can be estimated."""
    tally = np.bincount(np.minimum(counts, 5), minlength=6).tolist()
    if not all(tally[1:4]):
        return None
    y = tally[1] / (tally[1] + 2 * tally[2])
    discounts = [0, *(k - (k + 1) * y * tally[k + 1] / tally[k] for k in (1, 2, 3))]
    # A discount of 0 could leave unseen words no probability at all.
    return discounts if all(0 < discounts[k] <= k for k in (1, 2, 3)) else None
