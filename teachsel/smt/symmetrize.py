"""Merge the alignments of the two directions, as `atools -c grow-diag-final-and` does."""

import numba
import numpy as np

Array = np.ndarray
Link = tuple[int, int]


@numba.njit(cache=True, nogil=True)
def grow_diag_final_and(
    forward: Array, reverse: Array, source_offsets: Array, target_offsets: Array
) -> tuple[Array, Array]:
    """Links as rows of (source, target) positions, and the offsets of each sentence's rows.

    `forward` has each target token's source position or -1, and `reverse` the opposite.
    """
    merged = np.empty((len(forward) + len(reverse), 2), np.int32)
    offsets = np.zeros(len(source_offsets), np.int64)
    for s in range(len(offsets) - 1):
        of_target = forward[target_offsets[s] : target_offsets[s + 1]]
        of_source = reverse[source_offsets[s] : source_offsets[s + 1]]
        offsets[s + 1] = offsets[s] + _merge(of_target, of_source, merged[offsets[s] :])
    return merged[: offsets[-1]], offsets


@numba.njit(cache=True)
def _merge(of_target: Array, of_source: Array, out: Array) -> int:
    """Fill `out` with one sentence's links in order, and return their number."""
    # A link is i * width + j. The spare column keeps neighbours from wrapping around.
    width = len(of_target) + 1
    proposed = [np.int64(of_target[j]) * width + j for j in range(width - 1) if of_target[j] >= 0]
    forward_count = len(proposed)
    proposed += [i * width + of_source[i] for i in range(len(of_source)) if of_source[i] >= 0]
    links = np.unique(np.array(proposed))
    taken = np.zeros(len(links), np.bool_)
    free_source, free_target = np.ones(len(of_source), np.bool_), np.ones(width, np.bool_)

    def add(k: int) -> None:
        taken[k] = True
        free_source[links[k] // width] = free_target[links[k] % width] = False

    def has_neighbour(k: int) -> bool:
        for middle in (links[k] - width, links[k], links[k] + width):
            if taken[np.searchsorted(links, middle - 1) : np.searchsorted(links, middle + 2)].any():
                return True
        return False

    for k in range(len(links)):
        i, j = divmod(links[k], width)
        if of_target[j] == i and of_source[i] == j:
            add(k)
    size = -1
    while size < taken.sum():
        size = taken.sum()
        for k in range(len(links)):
            i, j = divmod(links[k], width)
            if not taken[k] and (free_source[i] or free_target[j]) and has_neighbour(k):
                add(k)
    for link in sorted(proposed[:forward_count]) + proposed[forward_count:]:
        if free_source[link // width] and free_target[link % width]:
            add(int(np.searchsorted(links, link)))
    for row, link in enumerate(links[taken]):
        out[row, 0], out[row, 1] = divmod(link, width)
    return taken.sum()
