"""The report as text for 80 columns: the finding first, then the evidence."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich.console import Console
from rich.text import Text

from teachsel.report import choice, table, wording
from teachsel.report.curves import RUN_MARKS, chart, timeline
from teachsel.report.examples import example_rows
from teachsel.report.panels import in_terminal
from teachsel.report.value import Report
from teachsel.store.records import TextProfile

_WIDTH = 79
_CHUNK_STYLES = ("blue", "red", "green", "magenta", "cyan", "yellow")
Lines = Iterator[Text]


def print_reports(reports: Sequence[Report], examples: bool = False) -> None:
    """One run in full, or several overlaid."""
    console = Console(soft_wrap=True)
    if len(reports) > 1:
        sections = [
            *(_summary(r, mark) for r, mark in zip(reports, RUN_MARKS, strict=False)),
            _curves(reports),
        ]
    else:
        (report,) = reports
        sections = [_finding(report), _stages(report), _curves(reports), _checkpoints(report)]
        sections += [part(report) for part in (_details, _paper, _choice, _verdict, _student)]
    if examples:
        sections += [_examples(report, console) for report in reports]
    if len(reports) == 1:
        sections.append(_results(reports[0]))
    blocks = [Text("\n").join(lines) for section in sections if (lines := list(section))]
    console.print(Text("\n\n").join(blocks))


def _heading(text: str) -> Text:
    return Text(text, style="bold")


def _paragraph(text: str, first: str = "", rest: str = "") -> Text:
    wrapper = textwrap.TextWrapper(_WIDTH, first, rest, break_on_hyphens=False)
    return Text(wrapper.fill(text))


def _finding(report: Report, mark: str = "") -> Lines:
    title = _paragraph(mark + wording.title(report))
    title.stylize("bold")
    yield title
    yield _paragraph(wording.finding(report))


def _summary(report: Report, mark: str) -> Lines:
    yield from _finding(report, f"{mark}  ")
    if report.checkpoints:
        starts = [f"stage {b.stage} from step {b.step}" for b in report.boundaries if b.step]
        yield Text(f"Boundaries: {', '.join(starts) or 'none in this run'}.")
        yield from _table(
            report, table.main(report.reference), [*_key_profiles(report), report.reference]
        )


def _stages(report: Report) -> Lines:
    if report.checkpoints:
        yield _heading("Stages")
        yield from map(Text, timeline(report))
        yield from (_paragraph(wording.boundary(found), rest="  ") for found in report.boundaries)


def _curves(reports: Sequence[Report]) -> Lines:
    charts = [lines for panel in in_terminal(reports[0]) if (lines := chart(panel, reports))]
    for left, right in zip_longest(charts[::2], charts[1::2], fillvalue=()):
        yield from (
            Text("  ".join(parts).rstrip()) for parts in zip_longest(left, right, fillvalue="")
        )
    if charts:
        upright = ", and upright dots the stage boundaries" if len(reports) == 1 else ""
        yield Text(f"Level dots are the references{upright}.", "dim")


def _key_profiles(report: Report) -> list[TextProfile]:
    chosen = report.selected.steps if report.selected else []
    return [p for p in report.checkpoints if p.step in chosen or p is report.checkpoints[-1]]


def _table(report: Report, columns: table.Table, profiles: Sequence[TextProfile]) -> Lines:
    marks = {}
    if report.selected:
        marks = dict.fromkeys(report.selected.shortlist, " +") | dict.fromkeys(
            report.selected.steps, " *"
        )
    yield Text(table.header(columns))
    for profile in profiles:
        mark = marks.get(getattr(profile, "step", -1), "")
        yield Text(table.row(columns, profile) + mark, "green" if mark == " *" else "")


def _checkpoints(report: Report) -> Lines:
    if report.checkpoints:
        yield _heading(
            "Teacher checkpoints" + (" (* selected, + shortlisted)" if report.selected else "")
        )
        yield from _table(
            report, table.main(report.reference), [*report.checkpoints, report.reference]
        )
        yield _paragraph(wording.legend(report))


def _details(report: Report) -> Lines:
    if not report.checkpoints:
        return
    key, last = _key_profiles(report), report.checkpoints[-1]
    yield _heading("Output")
    yield from _table(report, table.OUTPUT, [*key, report.reference])
    yield _heading("BLEU by source length")
    yield from _table(report, table.by_length(last), key)
    for columns in table.extras(last):
        yield Text()
        yield from _table(report, columns, report.checkpoints)


def _paper(report: Report) -> Lines:
    if report.findings:
        yield _heading("Does this run show the paper's findings?")
    for finding in report.findings:
        yield _paragraph(
            f"{finding.claim}: {finding.evidence}.", f"  {wording.SEEN[finding.seen]:<4}", " " * 6
        )


def _choice(report: Report) -> Lines:
    if not report.selected:
        return
    yield _heading("Choice")
    yield _paragraph(report.selected.reason)
    for rows, note in choice.tables(report):
        yield Text()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        for first, *rest in rows:
            cells = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
            yield Text("  ".join(["", *cells]).rstrip())
        yield _paragraph(note)


def _verdict(report: Report) -> Lines:
    if verdict := report.verdict:
        yield _heading(f"Verdict: {verdict.outcome}")
        yield Text(f"  {'student trained on':<20} {'test BLEU':>9}  by seed")
        for label, mean, seeds in wording.verdict_rows(verdict):
            yield Text(f"  {label:<20} {mean:9.2f}  {seeds}")
        yield _paragraph(wording.verdict_note(report, verdict))
        yield Text(verdict.signature)


def _student(report: Report) -> Lines:
    if student := report.student:
        yield _heading("Student")
        yield _paragraph(wording.student_summary(student))
        for name, single, batched in [("", "batch 1", "batched"), *wording.speed_rows(student)]:
            yield Text(f"  {name:<16} {single:<24} {batched}")


def _phrase(text: str, chunk: int | None, coloured: bool) -> Text:
    if chunk is None:
        return Text(text)
    if coloured:
        return Text(text, _CHUNK_STYLES[(chunk - 1) % len(_CHUNK_STYLES)])
    return Text(f"[{text}]{chunk}")


def _examples(report: Report, console: Console) -> Lines:
    coloured = console.color_system is not None and not console.no_color
    for number, example in enumerate(report.examples, 1):
        if number > 1:
            yield Text()
        yield _heading(f"Example {number}" + (" (synthetic)" if report.synthetic else ""))
        for label, phrases in example_rows(example):
            parts = [_phrase(text, chunk, coloured) for text, chunk in phrases]
            for line in Text(" ").join(parts).wrap(console, _WIDTH - 12):
                line.rstrip()
                yield Text(f"{label:>10}  ") + line
                label = ""


def _results(report: Report) -> Lines:
    if report.results:
        yield _heading("Results")
    for name, path in report.results.items():
        yield Text(f"  {name:<8} {wording.printable(path)}")
    if "teacher" in report.results and report.selected and report.selected.strategy == "pool":
        yield Text("A pool is no one model, so that teacher is the best single checkpoint.")
