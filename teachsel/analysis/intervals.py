"""Means over the sentences that could be measured."""

from collections.abc import Iterable
from statistics import fmean

from teachsel.store.records import Interval

_NORMAL_975 = 1.96


def mean_and_interval(scores: Iterable[float | None]) -> tuple[float | None, Interval | None]:
    """The mean and its 95% interval."""
    measured = [score for score in scores if score is not None]
    if len(measured) < 2:
        return (measured[0] if measured else None), None
    mean = fmean(measured)
    variance = sum((score - mean) ** 2 for score in measured) / (len(measured) - 1)
    margin = _NORMAL_975 * (variance / len(measured)) ** 0.5
    return mean, (mean - margin, mean + margin)


def paired_change(
    before: Iterable[float | None], after: Iterable[float | None]
) -> tuple[float | None, Interval | None]:
    pairs = zip(before, after, strict=True)
    return mean_and_interval(b - a for a, b in pairs if a is not None and b is not None)


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None
