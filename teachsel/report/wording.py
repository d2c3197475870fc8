"""The sentences that the terminal and the page share."""

import re

from teachsel.analysis.stages import NAMES, Boundary
from teachsel.report.value import Report
from teachsel.store.records import Verdict

SEEN = {True: "yes", False: "no", None: "-"}
_OUTCOMES = {
    "better": "Its student beats the final checkpoint's",
    "worse": "Its student is worse than the final checkpoint's",
    "no-difference": "Its student cannot be told from the final checkpoint's",
    "one-seed": "One seed cannot show whether its student beats the final checkpoint's",
}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The user's text with nothing in it that a terminal or a page would obey."""
    return _CONTROLS.sub("\ufffd", text)


def title(report: Report) -> str:
    source, target = report.languages
    parts = [
        f"{source} to {target}" if source and target else None,
        f"recipe {report.recipe}" if report.recipe else "translations from files",
        "synthetic data" if report.synthetic else None,
    ]
    return printable(f"{report.run}: {', '.join(filter(None, parts))}")


def finding(report: Report) -> str:
    if not report.selected:
        reached = report.checkpoints[-1].step if report.checkpoints else 0
        return f"No teacher is selected yet. Profiled up to step {reached} of {report.final_step}."
    step, verdict = report.selected.steps[0], report.verdict
    is_final = step == report.final_step
    text = (
        f"Selected: the final checkpoint (step {step})."
        if is_final
        else f"Selected: step {step} of {report.final_step}."
    )
    if not verdict:
        return f"{text} No verdict on a test set backs this choice."
    if is_final:
        return f"{text} That is the usual teacher, so selection makes no difference here."
    text += f" {_OUTCOMES[verdict.outcome]}: {_gain(verdict)}."
    advice = f" Distil with --step {report.final_step} instead."
    return text + advice if verdict.outcome == "worse" else text


def _gain(verdict: Verdict) -> str:
    low, high = verdict.interval
    return f"{verdict.gain:+.2f} BLEU, 95% interval {low:+.2f} to {high:+.2f}"


def verdict_note(report: Report, verdict: Verdict) -> str:
    if report.selected and report.selected.steps == [report.final_step]:
        return "The first two rows are the same students."
    covered = f"{verdict.seeds} seeds and sentences" if verdict.seeds > 1 else "sentences only"
    return f"Gain: {_gain(verdict)}, over {covered}."


def verdict_rows(verdict: Verdict) -> list[tuple[str, float, str]]:
    """What each student was trained on, its mean test BLEU, and each seed's."""
    rows = {
        "selected": ("selected checkpoint", verdict.selected_bleu),
        "final": ("final checkpoint", verdict.final_bleu),
        "raw": ("references", verdict.raw_bleu),
    }
    return [
        (label, mean, " ".join(f"{score:5.2f}" for score in verdict.bleu_by_seed[name]))
        for name, (label, mean) in rows.items()
    ]


def boundary(found: Boundary) -> str:
    start = f" from step {found.step}" if found.step is not None else ""
    text = f"Stage {found.stage}, {NAMES[found.stage]}{start}. {found.evidence}"
    if found.step_by_contributions is not None:
        turn = "is lowest" if found.stage == 2 else "levels off"
        text += f" Source contribution {turn} at step {found.step_by_contributions}."
    return text


def legend(report: Report) -> str:
    where = (
        "Word order, faults and lexicon are on held-out sentences, the rest on dev. "
        if report.recipe
        else ""
    )
    text = (
        f"{where}Higher FRS and lower Kendall distance mean an order closer to the source's. "
        "LM is log10 probability per token, and ± is a 95% interval over sentences."
    )
    if orders := ", ".join(map(str, report.reference.lm_fallback_orders)):
        text += f" The LMs of order {orders} use fallback discounts."
    return text
