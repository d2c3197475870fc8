"""How strongly fast_align favours the diagonal, fitted as fast_align fits it."""

import numpy as np

Array = np.ndarray
INITIAL_TENSION = 4.0


def fit_tension(
    tension: float, observed_distance: float, source_lengths: Array, target_lengths: Array
) -> float:
    """Move the prior's expected distance from the diagonal towards the observed one."""
    width = source_lengths.max() + 1
    shapes, counts = np.unique(target_lengths * width + source_lengths, return_counts=True)
    m, n = np.divmod(shapes, width)
    # One entry for each target position j of each pair of lengths.
    j = np.arange(1, m.sum() + 1) - np.repeat(np.cumsum(m) - m, m)
    counts, n, m = (np.repeat(x, m) for x in (counts, n, m))
    for _ in range(8):
        # fast_align normalises with the two lengths swapped. Matching it needs the same.
        expected = _sums(j, m, n, tension)[1] / _sums(j, n, m, tension)[0]
        gap = ((counts * expected).sum() - observed_distance) / target_lengths.sum()
        tension = float(np.clip(tension + 20 * gap, 0.1, 14))
    return tension


def _sums(j: Array, m: Array, n: Array, tension: float) -> tuple[Array, Array]:
    """Over i from 1 to n, with d = |i/n - j/m|: the sums of exp(-tension d) and of d times it."""
    below = j * n // m
    # With swapped lengths the count can be negative; fast_align's is unsigned, and so endless.
    above = np.where(below <= n, n - below, 2**32)
    ratio = np.exp(-tension / n)
    total, weighted = np.zeros(len(j)), np.zeros(len(j))
    for nearest, count in ((j / m - below / n, below), ((below + 1) / n - j / m, above)):
        first, rest = np.exp(-tension * nearest), ratio**count
        series = (1 - rest) / (1 - ratio)
        ramp = (ratio * series - count * rest) / (1 - ratio)
        total += first * series
        weighted += first * (nearest * series + ramp / n)
    return total, weighted
