"""Small line charts in Braille characters."""

from collections.abc import Sequence
from itertools import pairwise

import plotille

_WIDTH, _HEIGHT, _LABEL = 28, 7, 6


def chart(
    title: str, points: Sequence[tuple[int, float]], digits: int, reference: float | None = None
) -> list[str]:
    """Lines of equal width. `reference` is drawn as a dotted level."""
    values = [value for _, value in points] + ([] if reference is None else [reference])
    low, high, last = min(values), max(values), points[-1][0]
    # The canvas leaves out its upper edges.
    canvas = plotille.Canvas(_WIDTH, _HEIGHT, 0, low, last * 1.02, high + (high - low or 1) * 0.04)
    for start, end in pairwise(points):
        canvas.line(*start, *end)
    if reference is not None:
        for column in range(0, _WIDTH, 2):
            canvas.point(last * column / _WIDTH, reference)
    labels = [f"{high:.{digits}f}", *[""] * (_HEIGHT - 2), f"{low:.{digits}f}"]
    rows = canvas.plot("\n").replace("\u2800", " ").split("\n")
    lines = [
        f"{'':{_LABEL}} {title}",
        *(f"{label:>{_LABEL}} │{row}" for label, row in zip(labels, rows, strict=True)),
        f"{'':{_LABEL}} └{'─' * _WIDTH}",
        f"{'':{_LABEL}} 0{f'step {last}':>{_WIDTH}}",
    ]
    return [line.ljust(_LABEL + 2 + _WIDTH) for line in lines]
