"""Sentence pairs in a tab-separated file."""

import re
from pathlib import Path

from teachsel.errors import TeachselError
from teachsel.formats.text import read_lines

Rows = list[list[str]]
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


def read_tsv(
    path: Path, source: str, target: str, columns: tuple[int, int] | None
) -> tuple[list[str], list[str], int]:
    """The two sides, and the line number of the first pair. A blank line is an empty pair."""
    rows = [line.split("\t") if line.strip() else [] for line in read_lines(path)]
    while rows and not rows[-1]:
        rows.pop()
    # A spreadsheet may have titles above its header.
    first = next((i for i, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    named = _header_columns(rows[first], source, target) if rows else None
    skipped = first + 1 if named else 0
    if not any(rows[skipped:]):
        return [], [], 1
    width = len(rows[first])
    _check_widths(path, rows, skipped, width)
    rows = _unquoted(rows)
    if columns and max(columns) > width:
        raise TeachselError(f"{path} has {width} columns. Correct corpus.columns.")
    left, right = (columns[0] - 1, columns[1] - 1) if columns else named or (0, 1)
    sides = [[row[column] if row else "" for row in rows[skipped:]] for column in (left, right)]
    if width > 2 and not (columns or named) and not all(map(_holds_sentences, sides)):
        raise TeachselError(
            f"{path}: the first two columns do not both hold sentences. "
            "Name the right ones, as in --set corpus.columns=[2,4]."
        )
    return sides[0], sides[1], skipped + 1


def _check_widths(path: Path, rows: Rows, skipped: int, width: int) -> None:
    for number, row in enumerate(rows[skipped:], skipped + 1):
        if len(row) == 1:
            raise TeachselError(
                f"{path}, line {number}: no tab. Each line needs a source, a tab and a target."
            )
        if row and len(row) != width:
            raise TeachselError(
                f"{path}, line {number}: {len(row)} columns, but the first pair has {width}. "
                "If a sentence holds a tab, give the corpus as two files."
            )


def _unquoted(rows: Rows) -> Rows:
    """Undo a spreadsheet's quoting, which shows in that no quotation mark stands bare."""
    with_marks = [cell for row in rows for cell in row if '"' in cell]
    if not with_marks or not all(_QUOTED.fullmatch(cell) for cell in with_marks):
        return rows
    doubled = any('""' in cell[1:-1] for cell in with_marks)
    # Without a doubled mark, it may be plain text with a few sentences in quotation marks.
    with_commas = [cell for row in rows for cell in row if "," in cell]
    all_commas_quoted = bool(with_commas) and all('"' in cell for cell in with_commas)
    if not (doubled or all_commas_quoted or len(with_marks) > len(rows)):
        return rows
    return [[c[1:-1].replace('""', '"') if '"' in c else c for c in row] for row in rows]


def _header_columns(row: list[str], source: str, target: str) -> tuple[int, int] | None:
    names = [cell.strip(' "').lower() for cell in row]
    for left, right in (
        (source.lower(), target.lower()),
        ("source", "target"),
        ("src", "tgt"),
        ("src", "trg"),
    ):
        if left in names and right in names:
            return names.index(left), names.index(right)
    return None


def _holds_sentences(cells: list[str]) -> bool:
    """Unlike a column of ids, scores or language codes."""
    wordy = sum(" " in cell.strip() or not cell.isascii() for cell in cells)
    return wordy > len(cells) / 10 and len(set(cells)) > len(cells) / 100
