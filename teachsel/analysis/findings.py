"""Which of the paper's findings a run shows. Each check gives its answer and its evidence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from teachsel.analysis.stages import contribution_turns
from teachsel.store.records import Checkpoint, Interval, Record, Reference

_FLAT_BLEU = 1.0
_CLEARLY_MORE = 1.25
_SATURATED = 0.9
Answer = tuple[bool, str] | None


class Finding(Record):
    """`seen` is None if the run has not what it takes to tell."""

    claim: str
    seen: bool | None
    evidence: str


@dataclass(frozen=True)
class Curves:
    """`late_frs_change` is the paired change of FRS over stage 3, with its interval."""

    profiles: Sequence[Checkpoint]
    reference: Reference
    late_frs_change: tuple[float | None, Interval | None]

    def of(self, value: Callable[[Checkpoint], float | None]) -> dict[int, float]:
        return {p.step: found for p in self.profiles if (found := value(p)) is not None}

    def early(self, value: Callable[[Checkpoint], float | None]) -> dict[int, float]:
        """Stage 1, without checkpoints that mostly say nothing."""
        return self.of(lambda p: value(p) if p.stage == 1 and (p.empty_share or 0) < 0.5 else None)


def _peak(curve: dict[int, float]) -> tuple[int, float]:
    return max(curve.items(), key=lambda point: point[1])


def _lm_peak(curves: Curves) -> Answer:
    n = curves.reference.lm_order
    scores, human = curves.of(lambda p: p.lm[n]), curves.reference.lm[n]
    if human is None or not curves.early(lambda p: p.lm[n]):
        return None
    step, score = _peak(scores)
    stage = next(profile.stage for profile in curves.profiles if profile.step == step)
    early = stage != 3 and step != max(scores)
    return early and score > human, f"{n}-gram {score:.2f} at step {step}; references {human:.2f}"


def _short_context(curves: Curves) -> Answer:
    gaps = curves.early(lambda p: p.lm["2"] - p.lm["5"] if p.lm["2"] and p.lm["5"] else None)
    if not gaps:
        return None
    step, gap = _peak(gaps)
    return gap > 0, f"2-gram minus 5-gram is at most {gap:+.2f}, at step {step}"


def _lm_settles(curves: Curves) -> Answer:
    n = curves.reference.lm_order
    score, human = curves.profiles[-1].lm[n], curves.reference.lm[n]
    if score is None or human is None:
        return None
    return score > human, f"{n}-gram {score:.2f} at the end; references {human:.2f}"


def _frequent_first(curves: Curves) -> Answer:
    early, last = curves.early(lambda p: p.rank_shares.get("1-10")), curves.profiles[-1]
    if not early or not (final := last.rank_shares["1-10"]):
        return None
    step, share = _peak(early)
    return (
        share > _CLEARLY_MORE * final,
        f"top 10 are {share:.0%} at step {step}, {final:.0%} at the end",
    )


def _accuracy_order(curves: Curves) -> Answer:
    def saturation(group: str) -> int:
        curve = curves.of(lambda p: p.accuracy_by_rank.get(group))
        return next(step for step in curve if curve[step] >= _SATURATED * _peak(curve)[1])

    groups = [group for group, value in curves.profiles[-1].accuracy_by_rank.items() if value]
    if len(groups) < 2:
        return None
    common, rare = saturation(groups[0]), saturation(groups[-1])
    return common < rare, f"ranks {groups[0]} at step {common}, ranks {groups[-1]} at step {rare}"


def _bleu_flat(curves: Curves) -> Answer:
    last = curves.profiles[-1]
    half = min(curves.profiles[:-1], key=lambda profile: abs(profile.step - last.step / 2))
    gain = last.bleu - half.bleu
    return last.stage == 3 and abs(gain) <= _FLAT_BLEU, f"{gain:+.1f} after step {half.step}"


def _late_reordering(curves: Curves) -> Answer:
    change, interval = curves.late_frs_change
    if change is None or interval is None:
        return None
    low, high = interval
    return high < 0, f"FRS {change:+.3f}, 95% interval {low:+.3f} to {high:+.3f}"


def _contribution_shape(curves: Curves) -> Answer:
    shares = list(curves.of(lambda p: p.source_contribution).values())
    if not shares or curves.profiles[0].stage != 1:
        return None
    evidence = f"{shares[0]:.2f} at first, {min(shares):.2f} at least, {shares[-1]:.2f} at the end"
    return None not in contribution_turns(curves.profiles), evidence


_CLAIMS: dict[str, Callable[[Curves], Answer]] = {
    "LM scores peak early, above the references": _lm_peak,
    "The 2-gram score is above the 5-gram for a while": _short_context,
    "LM scores end above the references": _lm_settles,
    "Frequent tokens are generated first": _frequent_first,
    "Accuracy saturates first on frequent tokens": _accuracy_order,
    "BLEU moves by at most 1 in the last half": _bleu_flat,
    "Word order grows less monotonic in stage 3": _late_reordering,
    "Source contribution falls, rises and levels off": _contribution_shape,
}


def check_findings(curves: Curves) -> list[Finding]:
    if len(curves.profiles) < 2:
        return []
    answers = {claim: check(curves) or (None, "not measured") for claim, check in _CLAIMS.items()}
    return [Finding(claim=claim, seen=seen, evidence=why) for claim, (seen, why) in answers.items()]
