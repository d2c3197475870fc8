"""Sentence pairs in a tab-separated file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile

Row = list[str]
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_SOURCE_NAMES, _TARGET_NAMES = ("source", "src"), ("target", "tgt", "trg")
_SAMPLE = 10_000


def read_tsv(
    path: Path, source: str, target: str, columns: tuple[int, int] | None
) -> tuple[LineFile, LineFile, int]:
    """The two sides, and the line number of the first pair. A blank line is an empty pair."""
    lines = LineFile.read(path)
    lines = lines[: next((end for end in range(len(lines), 0, -1) if lines[end - 1].strip()), 0)]
    # A spreadsheet may have titles above its header.
    wide = ((i, row) for i, row in enumerate(_rows(lines)) if sum(map(bool, row)) > 1)
    first, first_row = next(wide, (0, [""]))
    named = _header_columns(first_row, source, target)
    skipped, width = first + 1 if named else 0, len(first_row)
    if skipped >= len(lines):
        return LineFile.of([]), LineFile.of([]), 1
    _check_widths(path, lines, skipped, width)
    if columns and max(columns) > width:
        raise TeachselError(f"{path} has {width} columns. Correct corpus.columns.")
    quoted = _is_quoted(lines)

    def side(column: int) -> LineFile:
        cells = (row[column] if row else "" for row in _rows(lines[skipped:]))
        return LineFile.of(c[1:-1].replace('""', '"') if quoted and '"' in c else c for c in cells)

    left, right = map(side, (columns[0] - 1, columns[1] - 1) if columns else named or (0, 1))
    if width > 2 and not (columns or named) and not all(map(_holds_sentences, (left, right))):
        raise TeachselError(
            f"{path}: the first two columns do not both hold sentences. "
            "Name the right ones, as in --set corpus.columns=[2,4]."
        )
    return left, right, skipped + 1


def _rows(lines: Sequence[str]) -> Iterator[Row]:
    return (line.split("\t") if line.strip() else [] for line in lines)


def _check_widths(path: Path, lines: LineFile, skipped: int, width: int) -> None:
    for number, row in enumerate(_rows(lines[skipped:]), skipped + 1):
        if len(row) == 1:
            raise TeachselError(
                f"{path}, line {number}: no tab. Each line needs a source, a tab and a target."
            )
        if row and len(row) != width:
            raise TeachselError(
                f"{path}, line {number}: {len(row)} columns, but the first pair has {width}. "
                "If a sentence holds a tab, give the corpus as two files."
            )


def _is_quoted(lines: LineFile) -> bool:
    """A spreadsheet's quoting shows in that no quotation mark stands bare."""
    quoted = quoted_commas = bare_commas = doubled = 0
    for cell in (cell for row in _rows(lines) for cell in row):
        if '"' not in cell:
            bare_commas += "," in cell
        elif _QUOTED.fullmatch(cell):
            quoted += 1
            quoted_commas += "," in cell
            doubled += '""' in cell[1:-1]
        else:
            return False
    # Without a doubled mark, it may be plain text with a few sentences in quotation marks.
    return bool(doubled or (quoted_commas and not bare_commas) or quoted > len(lines))


def _header_columns(row: Row, source: str, target: str) -> tuple[int, int] | None:
    names = [cell.strip(' "').lower() for cell in row]

    def find(wanted: Sequence[str]) -> int | None:
        return next((i for i, name in enumerate(names) if name in wanted), None)

    def spellings() -> Iterator[tuple[Sequence[str], Sequence[str]]]:
        yield [source.lower()], [target.lower()]
        yield _SOURCE_NAMES, _TARGET_NAMES
        yield _language_names(source), _language_names(target)

    found = ((find(left), find(right)) for left, right in spellings())
    return next(((i, j) for i, j in found if i is not None and j is not None and i != j), None)


def _language_names(code: str) -> list[str]:
    """In English, and in the language itself."""
    from babel import Locale, UnknownLocaleError  # slow to import, and seldom needed

    try:
        locale = Locale.parse(re.split("[-_]", code)[0])
    except (UnknownLocaleError, ValueError):
        return []
    return [name.lower() for name in (locale.english_name, locale.language_name) if name]


def _holds_sentences(column: LineFile) -> bool:
    """Unlike a column of ids, scores or language codes."""
    cells = list(column[:: 1 + len(column) // _SAMPLE])
    wordy = sum(" " in cell.strip() or not cell.isascii() for cell in cells)
    return wordy > len(cells) / 10 and len(set(cells)) > len(cells) / 100
