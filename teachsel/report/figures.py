"""The figures, for the page and as files for a paper."""

import io
from collections.abc import Iterator, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from teachsel.report.panels import FIGURES, Panel, step_range
from teachsel.report.value import Report
from teachsel.store.files import writing

Format = Literal["pdf", "svg"]
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "os^Dv"
_STAGE_SHADES = {1: "#e6e6e6", 2: "#f4f4f4", 3: "#ffffff"}
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "teachsel",
    "pdf.fonttype": 42,
}
_NO_METADATA = {
    "pdf": {"CreationDate": None},
    "svg": dict.fromkeys(("Creator", "Date", "Format", "Type")),
}


def draw_figures(reports: Sequence[Report], format: Format) -> Iterator[tuple[str, str, bytes]]:
    """The name, caption and file content of each figure that has data."""
    for name, (caption, panels) in FIGURES.items():
        panels = tuple(panel for panel in panels if panel.series(reports))
        if not panels:
            continue
        content = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            figure = Figure((9.6 if len(panels) > 1 else 4.8, 3.2), layout="constrained")
            for axes, panel in zip(
                figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True
            ):
                _draw(axes, panel, reports)
            if any(report.synthetic for report in reports):
                figure.suptitle("Synthetic data", fontsize="small")
            figure.savefig(content, format=format, metadata=_NO_METADATA[format])
        yield name, caption, content.getvalue()


def write_figures(
    reports: Sequence[Report], folder: str | PathLike[str], format: Format = "pdf"
) -> list[Path]:
    """Write each figure as a file in `folder`, with the runs overlaid."""
    paths = []
    for name, _, content in draw_figures(reports, format):
        paths.append(Path(folder, f"{name}.{format}"))
        with writing(paths[-1]) as staging:
            staging.write_bytes(content)
    return paths


def _draw(axes: Axes, panel: Panel, reports: Sequence[Report]) -> None:
    drawn, (first, last) = panel.series(reports), step_range(reports)
    lines = []
    for i, series in enumerate(drawn):
        # A run keeps its look in a panel that some other run has no data for.
        look = series.run if len(reports) > 1 else i
        colour, marker = _COLOURS[look % len(_COLOURS)], _MARKERS[look % len(_MARKERS)]
        steps = [max(step, 1) for step in series.points]
        lines += axes.plot(
            steps, list(series.points.values()), color=colour, marker=marker, markersize=3
        )
        if series.intervals:
            lows, highs = zip(*series.intervals.values(), strict=True)
            axes.fill_between(
                list(series.intervals), lows, highs, color=colour, alpha=0.15, linewidth=0
            )
        if series.reference is not None:
            axes.axhline(series.reference, color=colour, linestyle="--", linewidth=0.9)
    axes.set(xscale="log", xlim=(first / 1.15, last * 1.15), xlabel="Teacher step")
    axes.set_title(panel.heading(len(reports)), loc="left", pad=14 if len(reports) == 1 else 6)
    axes.xaxis.set_major_locator(LogLocator(subs=(1,) if last > 30 * first else (1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if len(drawn) > 1 or len(reports) > 1:
        axes.legend(
            lines, [series.label for series in drawn], loc="upper center", ncols=2,
            bbox_to_anchor=(0.5, -0.2), frameon=False, fontsize="small",
        )  # fmt: skip
    if len(reports) == 1:
        _mark_stages(axes, reports[0])


def _mark_stages(axes: Axes, report: Report) -> None:
    left, right = axes.get_xlim()
    starts = {p.stage or 1: max(p.step, 1) for p in reversed(report.checkpoints)}
    edges = [left, *sorted(starts.values())[1:], right]
    for stage, (start, end) in zip(sorted(starts), pairwise(edges), strict=True):
        axes.axvspan(start, end, color=_STAGE_SHADES[stage], linewidth=0, zorder=0)
        axes.text(
            (start * end) ** 0.5, 1.01, f"stage {stage}", transform=axes.get_xaxis_transform(),
            ha="center", va="bottom", color="#666666", fontsize="x-small",
        )  # fmt: skip
    for step in report.selected.steps if report.selected else ():
        axes.axvline(max(step, 1), color="#333333", linestyle=":", linewidth=0.9)
