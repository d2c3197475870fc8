"""The sentences that the terminal and the page share."""

import re

from teachsel.analysis.stages import NAMES, Boundary
from teachsel.report.value import Report
from teachsel.store.records import Assessment, Verdict

SEEN = {True: "yes", False: "no", None: "-"}
_OUTCOMES = {
    "better": "Its student beats the final checkpoint's",
    "worse": "Its student is worse than the final checkpoint's",
    "no-difference": "Its student cannot be told from the final checkpoint's",
    "one-seed": "One seed cannot show whether its student beats the final checkpoint's",
}
_MEASURED_ON = {
    "carved": "Word order, faults and lexicon are on held-out sentences, the rest on dev.",
    "given": "Word order, faults and lexicon are on the unseen text you gave, the rest on dev.",
    "dev": "Everything is on the dev set, as the teacher has seen all its training data.",
}
_METHODS = {"lrp": "layer-wise relevance propagation", "erasure": "erasing one token at a time"}
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """The user's text with nothing in it that a terminal or a page would obey."""
    return _CONTROLS.sub("\ufffd", text)


def title(report: Report) -> str:
    source, target = report.languages
    parts = [
        f"{source} to {target}" if source and target else None,
        f"recipe {report.recipe}" if report.recipe else "translations from files",
        f"{report.teacher} teacher" if report.teacher not in (None, "transformer") else None,
        "imported teacher" if report.imported else None,
        "synthetic data" if report.synthetic else None,
    ]
    return printable(f"{report.run}: {', '.join(filter(None, parts))}")


def finding(report: Report) -> str:
    if not report.selected:
        reached = report.checkpoints[-1].step if report.checkpoints else 0
        return f"No teacher is selected yet. Profiled up to step {reached} of {report.final_step}."
    selected, verdict, final = report.selected, report.verdict, report.final_step
    is_final = selected.is_checkpoint(final)
    chosen = f"the final checkpoint (step {final})" if is_final else selected.description
    text = f"Selected: {chosen}{'' if final in selected.steps else f' of {final}'}."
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
    if report.selected and report.selected.is_checkpoint(report.final_step):
        return "The first two rows are the same students."
    covered = f"{verdict.seeds} seeds and sentences" if verdict.seeds > 1 else "sentences only"
    return f"Gain: {_gain(verdict)}, over {covered}."


def verdict_rows(verdict: Verdict) -> list[tuple[str, float, str]]:
    """What each student was trained on, its mean test BLEU, and each seed's."""
    rows = {
        "selected": ("selected corpus", verdict.selected_bleu),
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
    reference, last = report.reference, report.checkpoints[-1]
    sentences = [
        _MEASURED_ON.get(report.held_out or ""),
        "Higher FRS and lower Kendall distance mean an order closer to the source's.",
        "LM is log10 probability per token, and ± is a 95% interval over sentences.",
    ]
    if reference.own_lm_units:
        sentences.append(f"The LM is your own, and counts {reference.own_lm_units}.")
    if orders := ", ".join(map(str, reference.lm_fallback_orders)):
        sentences.append(f"The LMs of order {orders} use fallback discounts.")
    if last.source_contribution is not None:
        sentences.append(f"The source's share is by {_METHODS[last.contribution_method or 'lrp']}.")
    return " ".join(filter(None, sentences))


def student_summary(student: Assessment) -> str:
    text = f"The {student.arch} student scores {student.dev_bleu:.2f} BLEU on dev."
    if student.repeated_share is not None and student.reference_repeated_share is not None:
        text += (
            f" {student.repeated_share:.1%} of its words repeat the one before "
            f"({student.reference_repeated_share:.1%} in the references)."
        )
    if student.length_error is not None:
        text += f" A sentence's length is off by {student.length_error:.1%} on average."
    if student.pairs_left_out:
        text += f" {student.pairs_left_out:,} training pairs were too long for its upsampling."
    return f"{text} Speeds are sentences a second, on {student.hardware}."


def speed_rows(student: Assessment) -> list[tuple[str, str, str]]:
    """Each system at batch 1 and batched, with the student's speed-up."""
    own = student.speeds["student"]

    def cell(rate: float, students: float, compared: bool) -> str:
        return f"{rate:,.0f} (student {students / rate:.1f}x)" if compared else f"{rate:,.0f}"

    return [
        (
            name,
            cell(x.batch_1, own.batch_1, x is not own),
            cell(x.batched, own.batched, x is not own),
        )
        for name, x in student.speeds.items()
    ]
