"""Results, on standard output."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich.console import Console

import teachsel


def print_lines(lines: Iterable[object]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_report(run: Path, as_json: bool = False) -> None:
    from teachsel.report.terminal import render

    report = teachsel.load_report(run)
    if as_json:
        print_json(report.model_dump(mode="json"))
    else:
        Console(soft_wrap=True).print(render(report))
