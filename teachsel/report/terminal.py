"""The report as text: the finding first, then the evidence."""

import textwrap
from collections.abc import Iterator

from rich.text import Text

from teachsel.analysis.stages import NAMES
from teachsel.report import table
from teachsel.report.curves import chart
from teachsel.report.value import Report
from teachsel.store.records import Verdict

_WIDTH = 79
_FINDINGS = {
    "better": "Its student beats the final checkpoint's",
    "worse": "Its student is worse than the final checkpoint's",
    "no-difference": "Its student cannot be told from the final checkpoint's",
    "one-seed": "One seed cannot show whether its student beats the final checkpoint's",
}


def render(report: Report) -> Text:
    sections = (_finding, _checkpoints, _curves, _choice, _verdict, _results)
    blocks = [Text("\n").join(lines) for section in sections if (lines := list(section(report)))]
    return Text("\n\n").join(blocks)


def _heading(text: str) -> Text:
    return Text(text, style="bold")


def _paragraph(text: str) -> Text:
    return Text(textwrap.fill(text, _WIDTH))


def _finding(report: Report) -> Iterator[Text]:
    kind = ", synthetic data" if report.synthetic else ""
    yield _heading(
        f"teachsel report: {' to '.join(report.languages)}, recipe {report.recipe}{kind}"
    )
    if not report.selected:
        reached = report.checkpoints[-1].step if report.checkpoints else 0
        yield Text(
            f"No teacher is selected yet. Profiled up to step {reached} of {report.final_step}."
        )
        return
    step, verdict = report.selected.steps[0], report.verdict
    if step == report.final_step:
        finding = f"Selected: the final checkpoint (step {step})."
    else:
        finding = f"Selected: step {step} of {report.final_step}."
    if not verdict:
        finding += " No verdict on the test set backs this choice."
    elif step == report.final_step:
        finding += " That is the usual teacher, so selection makes no difference here."
    else:
        finding += f" {_FINDINGS[verdict.outcome]}: {_gain(verdict)}."
        if verdict.outcome == "worse":
            finding += f" Distil with --step {report.final_step} instead."
    yield _paragraph(finding)


def _gain(verdict: Verdict) -> str:
    low, high = verdict.interval
    return f"{verdict.gain:+.2f} BLEU, 95% interval {low:+.2f} to {high:+.2f}"


def _checkpoints(report: Report) -> Iterator[Text]:
    if not report.checkpoints:
        return
    yield _heading("Teacher checkpoints")
    yield Text(table.HEADER)
    marks = {}
    if report.selected:
        marks = dict.fromkeys(report.selected.shortlist, "  shortlisted")
        marks |= dict.fromkeys(report.selected.steps, "  selected")
    for profile in report.checkpoints:
        mark = marks.get(profile.step, "")
        yield Text(table.checkpoint_row(profile) + mark, "green" if mark == "  selected" else "")
    yield Text(table.reference_row(report.reference))
    stages = ", ".join(f"{number} {name}" for number, name in NAMES.items())
    yield _paragraph(
        f"Stages: {stages}. Scores and length ratio are on dev. Word order is on held-out "
        "sentences: higher FRS and lower Kendall distance mean closer to the source's."
    )


def _curves(report: Report) -> Iterator[Text]:
    bleu = [(profile.step, profile.bleu) for profile in report.checkpoints]
    # Before a model translates, its word order means nothing and would set the scale.
    frs = [(p.step, p.frs) for p in report.checkpoints if p.frs is not None and p.stage != 1]
    charts = [chart("BLEU", bleu, 1)] if len(bleu) > 1 else []
    if len(frs) > 1:
        charts.append(chart("FRS (dots: references)", frs, 3, report.reference.frs))
    for parts in zip(*charts, strict=True):
        yield Text("   ".join(parts).rstrip())


def _choice(report: Report) -> Iterator[Text]:
    if not report.selected:
        return
    yield _heading("Choice")
    if report.trials:
        yield Text(f"{'teacher':>10}  branch student's dev BLEU")
    for trial in sorted(report.trials, key=lambda trial: trial.steps):
        yield Text(f"{trial.steps[0]:>10}  {trial.dev_bleu:5.2f}")
    yield _paragraph(report.selected.reason)


def _verdict(report: Report) -> Iterator[Text]:
    verdict = report.verdict
    if not verdict:
        return
    yield _heading(f"Verdict: {verdict.outcome}")
    yield Text(f"  {'student trained on':<20} {'test BLEU':>9}  by seed")
    for label, mean, name in (
        ("selected checkpoint", verdict.selected_bleu, "selected"),
        ("final checkpoint", verdict.final_bleu, "final"),
        ("references", verdict.raw_bleu, "raw"),
    ):
        seeds = " ".join(f"{score:5.2f}" for score in verdict.bleu_by_seed[name])
        yield Text(f"  {label:<20} {mean:9.2f}  {seeds}")
    covered = f"{verdict.seeds} seeds and sentences" if verdict.seeds > 1 else "sentences only"
    if report.selected and report.selected.steps == [report.final_step]:
        yield Text("The first two rows are the same students.")
    else:
        yield _paragraph(f"Gain: {_gain(verdict)}, over {covered}.")
    yield Text(verdict.signature)


def _results(report: Report) -> Iterator[Text]:
    if report.results:
        yield _heading("Results")
    for name, path in report.results.items():
        yield Text(f"  {name:<8} {path}")
