"""The report as one HTML page that needs no other file."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from teachsel.report import choice, table, wording
from teachsel.report.examples import example_rows
from teachsel.report.figures import draw_figures
from teachsel.report.value import Report
from teachsel.store.files import writing


def write_html(reports: Sequence[Report], path: str | PathLike[str]) -> None:
    """Several runs share the figures, and have their own tables."""
    environment = Environment(
        loader=PackageLoader("teachsel.report", "."), autoescape=True, undefined=StrictUndefined
    )
    # matplotlib has escaped the text within its SVG.
    figures = [
        (caption, Markup(svg[svg.index(b"<svg") :].decode()))
        for _, caption, svg in draw_figures(reports, "svg")
    ]
    page = environment.get_template("page.html").render(
        reports=reports,
        figures=figures,
        table=table,
        choice=choice,
        wording=wording,
        example_rows=example_rows,
    )
    with writing(Path(path)) as staging:
        staging.write_text(page, encoding="utf-8")
