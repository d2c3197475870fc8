"""Token batches in an order that depends only on the seed, so a step always sees the same data."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from teachsel.formats.token_arrays import Sentences


def batches(
    source: Sentences, target: Sentences, tokens: int, length_pool: int, seed: int
) -> Iterator[np.ndarray]:
    """Sentence indices for one update after another, each with about `tokens` target tokens."""
    sizes = target.lengths + 1
    longer_side = np.maximum(source.lengths, target.lengths)
    for epoch in count():
        random = np.random.default_rng([seed, epoch])
        order = random.permutation(len(sizes))
        if length_pool > 1:
            pool = np.cumsum(sizes[order]) // (tokens * length_pool)
            order = order[np.lexsort((longer_side[order], pool))]
        # Equal shares, so that an epoch does not end in a tiny and noisy batch.
        parts = -(-sizes.sum() // tokens)
        part = (np.cumsum(sizes[order]) - 1) * parts // sizes.sum()
        epoch_batches = np.split(order, np.flatnonzero(np.diff(part)) + 1)
        for index in random.permutation(len(epoch_batches)):
            yield epoch_batches[index]
