"""The three stages of training (Voita, Sennrich and Titov 2021), found from the curves."""

from collections.abc import Sequence
from typing import Literal

from teachsel.store.records import Checkpoint, Record

NAMES = {1: "language modelling", 2: "learning to translate", 3: "refinement"}
_TRANSLATES_FROM, _REFINES_FROM = 0.25, 0.9
_LEAST_BLEU = 2.0
# A plateau is only one if training went on for at least half as long again.
_PLATEAU_LENGTH = 1.5
# Of the source's share; a smaller turn is within the noise of the sample.
_LEAST_TURN = 0.01


class Boundary(Record):
    """`step` is the stage's first checkpoint; None if the run does not show the boundary."""

    stage: Literal[2, 3]
    step: int | None
    evidence: str
    step_by_contributions: int | None


def find_stages(profiles: Sequence[Checkpoint]) -> tuple[list[int], list[Boundary]]:
    """Each checkpoint's stage, and the two boundaries."""
    if not profiles:
        return [], []
    best = max(profile.bleu for profile in profiles)

    def first_reaching(share: float) -> int:
        needed = max(share * best, _LEAST_BLEU)
        return next((i for i, p in enumerate(profiles) if p.bleu >= needed), len(profiles))

    second, third = first_reaching(_TRANSLATES_FROM), first_reaching(_REFINES_FROM)
    last = profiles[-1].step
    if third < len(profiles) and last < max(profiles[third].step, 1) * _PLATEAU_LENGTH:
        third = len(profiles)
    steps = [profiles[i].step if 0 < i < len(profiles) else None for i in (second, third)]
    turns = contribution_turns(profiles)
    return [1 + (i >= second) + (i >= third) for i in range(len(profiles))], [
        Boundary(
            stage=2,
            step=steps[0],
            evidence=_second(profiles, second),
            step_by_contributions=turns[0],
        ),
        Boundary(
            stage=3, step=steps[1], evidence=_third(profiles, third), step_by_contributions=turns[1]
        ),
    ]


def contribution_turns(profiles: Sequence[Checkpoint]) -> tuple[int | None, int | None]:
    """Where the source's share stops falling, and where it has made nine tenths of its rise."""
    curve = [(p.step, p.source_contribution) for p in profiles if p.source_contribution is not None]
    if not curve:
        return None, None
    shares = [share for _, share in curve]
    # The start of the greatest rise, which a later decline cannot displace.
    lowest = max(range(len(curve)), key=lambda i: max(shares[i:]) - shares[i])
    rise = max(shares[lowest:]) - shares[lowest]
    if rise < _LEAST_TURN:
        return None, None
    fell = max(shares[: lowest + 1]) - shares[lowest] >= _LEAST_TURN
    level = next(
        step for step, share in curve[lowest:] if share >= shares[lowest] + _REFINES_FROM * rise
    )
    return curve[lowest][0] if fell else None, level if level < curve[-1][0] else None


def _second(profiles: Sequence[Checkpoint], start: int) -> str:
    if start == len(profiles):
        return f"Not reached: BLEU is still below {_LEAST_BLEU:.0f}."
    if start == 0:
        return _early_checkpoints_missing(profiles)
    before, after = profiles[start - 1], profiles[start]
    evidence = f"BLEU rises from {before.bleu:.1f} to {after.bleu:.1f}, past a quarter of its best"
    was, now = (profile.rank_shares.get("1-10") for profile in (before, after))
    if was is not None and now is not None:
        evidence += f"; the 10 commonest tokens go from {was:.0%} to {now:.0%} of the output"
    return f"{evidence}."


def _third(profiles: Sequence[Checkpoint], start: int) -> str:
    if start == len(profiles):
        return "Not reached: BLEU shows no plateau yet, so the teacher may need more steps."
    if start == 0:
        return _early_checkpoints_missing(profiles)
    first, last = profiles[start], profiles[-1]
    evidence = (
        f"BLEU is {first.bleu:.1f}, at least 90% of its best, and moves by "
        f"{last.bleu - first.bleu:+.1f} from here to the end"
    )
    if first.frs is not None and last.frs is not None:
        evidence += f"; FRS moves by {last.frs - first.frs:+.3f}"
    return f"{evidence}."


def _early_checkpoints_missing(profiles: Sequence[Checkpoint]) -> str:
    first = profiles[0]
    return (
        f"Early checkpoints are missing: the first, step {first.step}, has BLEU {first.bleu:.1f}."
    )
