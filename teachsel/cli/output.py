"""Results, on standard output."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from teachsel.report import terminal
from teachsel.report.value import Report


def print_lines(lines: Iterable[object]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_reports(reports: Sequence[Report], as_json: bool, examples: bool = False) -> None:
    if as_json:
        values = [report.model_dump(mode="json") for report in reports]
        print_json(values if len(values) > 1 else values[0])
    else:
        terminal.print_reports(reports, examples)
