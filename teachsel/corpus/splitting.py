"""Clean the training corpus and carve the other parts out of it, by pair index."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from teachsel.corpus.reading import ParallelText
from teachsel.settings.schema import Data

_MOST_CARVED_SHARE = 0.05


def _identity(source: str) -> str:
    """Sources that differ only in case or spacing count as one sentence."""
    return "".join(source.lower().split())


def unusable_pairs(texts: dict[str, ParallelText]) -> dict[int, str]:
    """Training pairs that are empty or share their source with dev or test, with the reason."""
    evaluated = {
        _identity(line): f"source is in {part}"
        for part, text in texts.items()
        if part != "train"
        for line in text.source
    }
    train = texts["train"]
    reasons = (
        evaluated.get(_identity(source)) if source.strip() and target.strip() else "empty"
        for source, target in zip(train.source, train.target, strict=True)
    )
    return {i: reason for i, reason in enumerate(reasons) if reason}


def length_fault(source_length: int, target_length: int, settings: Data) -> str | None:
    shorter, longer = sorted((source_length, target_length))
    if longer > settings.max_length:
        return "too long"
    return "length ratio" if longer > settings.max_length_ratio * shorter else None


def carve(
    sources: list[str], usable: Iterable[int], missing: list[str], settings: Data
) -> dict[str, list[int]]:
    """Share the pairs among `missing`, "held-out" and "train". A source goes to one part only."""
    by_source = defaultdict(list)
    for i in usable:
        by_source[_identity(sources[i])].append(i)
    groups = list(by_source.values())
    total = sum(map(len, groups))
    room = dict.fromkeys(missing, min(settings.carved_size, int(total * _MOST_CARVED_SHARE)))
    room["held-out"] = min(settings.held_out_size, int(total * settings.held_out_share))
    parts: dict[str, list[int]] = {part: [] for part in (*room, "train")}
    for position in np.random.default_rng(settings.seed).permutation(len(groups)):
        group = groups[position]
        fitting = (part for part in room if len(parts[part]) + len(group) <= room[part])
        parts[next(fitting, "train")] += group
    return {part: sorted(indices) for part, indices in parts.items()}
