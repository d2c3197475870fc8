"""Carve the other parts out of the training corpus, by pair index."""

from collections.abc import Iterable

import numpy as np

from teachsel.formats.line_file import fingerprints, first_occurrences
from teachsel.settings.schema import Data

_MOST_CARVED_SHARE = 0.05


def identities(lines: Iterable[str]) -> np.ndarray:
    """Lines that differ only in case or spacing count as one sentence."""
    return fingerprints("".join(line.lower().split()) for line in lines)


def carve(
    sources: np.ndarray, usable: np.ndarray, parts: list[str], settings: Data
) -> dict[str, np.ndarray]:
    """The pairs for each of `parts`, given the sources' identities. A source goes to one only."""
    groups = first_occurrences(sources[usable])[1]
    sizes = np.bincount(groups)
    evaluated = min(settings.carved_size, int(len(usable) * _MOST_CARVED_SHARE))
    held_out = min(settings.held_out_size, int(len(usable) * settings.held_out_share))
    room = {part: held_out if part == "held-out" else evaluated for part in parts}
    chosen: dict[str, list[int]] = {part: [] for part in parts}
    for group in np.random.default_rng(settings.seed).permutation(len(sizes)):
        if not any(room.values()):
            break
        if part := next((part for part in parts if sizes[group] <= room[part]), None):
            chosen[part].append(group)
            room[part] -= sizes[group]
    return {part: usable[np.isin(groups, chosen[part])] for part in parts}
