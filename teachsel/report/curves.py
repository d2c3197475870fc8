"""Small line charts in Braille characters, and the timeline, on a logarithmic step axis."""

import math
from collections.abc import Sequence
from itertools import pairwise

import plotille

from teachsel.report.panels import Panel, step_range
from teachsel.report.value import Report

_WIDTH, _HEIGHT, _LABEL = 30, 7, 6
_TIMELINE_WIDTH = 72
_STAGE_FILLS = {1: "░", 2: "▒", 3: "█"}
# Letters tell runs apart where there is no colour.
RUN_MARKS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def _place(step: int, ends: tuple[int, int]) -> float:
    """From 0 to just under 1, since a canvas leaves out its upper edges."""
    return 0.99 * math.log(max(step, 1) / ends[0]) / math.log(ends[1] / ends[0])


def chart(panel: Panel, reports: Sequence[Report]) -> list[str]:
    """Lines of equal width, or none without data. References and stage boundaries are dotted."""
    drawn, ends = panel.series(reports), step_range(reports)
    if not any(len(series.points) > 1 for series in drawn):
        return []
    levels = [series.reference for series in drawn if series.reference is not None]
    values = [*levels, *(value for series in drawn for value in series.points.values())]
    low, high = min(values), max(values)
    span = (high - low or 1) * 1.03
    canvas = plotille.Canvas(_WIDTH, _HEIGHT, 0, low, 1, low + span)
    for level in levels:
        for column in range(0, _WIDTH, 2):
            canvas.point(column / _WIDTH, level)
    starts = (
        [b.step for b in reports[0].boundaries if b.step is not None] if len(reports) == 1 else []
    )
    for step in starts:
        for row in range(_HEIGHT):
            canvas.point(_place(step, ends), low + span * (row + 0.5) / _HEIGHT)
    marks = dict(enumerate(RUN_MARKS))
    for series in drawn:
        points = [(_place(step, ends), value) for step, value in series.points.items()]
        for start, end in pairwise(points):
            canvas.line(*start, *end)
        if len(reports) > 1:
            for point in (points[0], points[len(points) // 2], points[-1]):
                canvas.point(*point, marker=marks.get(series.run))
    labels = [f"{high:.{panel.digits}f}", *[""] * (_HEIGHT - 2), f"{low:.{panel.digits}f}"]
    rows = canvas.plot("\n").replace("\u2800", " ").split("\n")
    lines = [
        f"{'':{_LABEL}} {panel.title}",
        *(f"{label:>{_LABEL}} │{row}" for label, row in zip(labels, rows, strict=True)),
        f"{'':{_LABEL}} └{'─' * _WIDTH}",
        f"{'':{_LABEL}}  {_axis(ends, _WIDTH)}",
    ]
    return [line.ljust(_LABEL + 2 + _WIDTH) for line in lines]


def _axis(ends: tuple[int, int], width: int) -> str:
    first, last = map(str, ends)
    return f"{first}{'step (log)':^{width - len(first) - len(last)}}{last}"


def timeline(report: Report) -> list[str]:
    ends = step_range([report])
    cells = [" "] * _TIMELINE_WIDTH
    previous = None
    for profile in report.checkpoints:
        if profile.stage != previous:
            start, previous = int(_place(profile.step, ends) * _TIMELINE_WIDTH), profile.stage
            band = f"{previous}{_STAGE_FILLS[previous or 1] * _TIMELINE_WIDTH}"
            cells[start:] = band[: _TIMELINE_WIDTH - start]
    return [f"  {''.join(cells)}", f"  {_axis(ends, _TIMELINE_WIDTH)}"]
