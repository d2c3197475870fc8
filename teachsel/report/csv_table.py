"""Every checkpoint's numbers as CSV."""

import csv
from collections.abc import Sequence
from itertools import chain
from os import PathLike
from pathlib import Path

from teachsel.report.table import label
from teachsel.report.value import Report
from teachsel.report.wording import printable
from teachsel.store.files import writing

_FIRST_COLUMNS = ("run", "step", "stage", "bleu", "chrf", "frs", "kendall")


def write_csv(reports: Sequence[Report], path: str | PathLike[str]) -> None:
    """A row for each checkpoint and for the references. An unmeasured value is an empty cell."""
    rows = [
        {"run": _as_text(report.run), "step": label(profile)} | profile.numbers()
        for report in reports
        for profile in (*report.checkpoints, report.reference)
    ]
    with writing(Path(path)) as staging, staging.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(chain(_FIRST_COLUMNS, *rows))))
        writer.writeheader()
        writer.writerows(rows)


def _as_text(run: str) -> str:
    """The same path, in a form that a spreadsheet will not take for a formula."""
    run = printable(run)
    return f"./{run}" if run.lstrip().startswith(("=", "+", "-", "@")) else run
