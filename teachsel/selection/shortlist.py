"""Which checkpoints are worth a student, judging by their profiles."""

import numpy as np

from teachsel.store.records import Checkpoint, Selected

_SOUND_LENGTH_RATIOS = (0.7, 1.4)
_MOST_EMPTY_SHARE = 0.05
# Late checkpoints differ in FRS by about this much through sampling alone (docs/results.md).
_FRS_NOISE = 0.01
_PROFILE_PICK_BLEU_SHARE = 0.95


def _good(profiles: list[Checkpoint], bleu_share: float) -> list[Checkpoint]:
    """Checkpoints near the best BLEU whose output is not degenerate."""
    needed = bleu_share * max(profile.bleu for profile in profiles)
    low, high = _SOUND_LENGTH_RATIOS
    return [
        profile
        for profile in profiles
        if profile.bleu >= needed
        and profile.bleu > 0
        and profile.frs is not None
        and low <= (profile.length_ratio or 0) <= high
        and (profile.empty_share or 0) <= _MOST_EMPTY_SHARE
    ]


def shortlist(profiles: list[Checkpoint], size: int, bleu_share: float) -> list[int]:
    """Up to `size` steps in order. The last is always the final checkpoint's."""
    final = profiles[-1]
    earlier = [
        profile.step
        for profile in _good(profiles, bleu_share)
        if profile is not final
        and ((profile.frs or 0) >= (final.frs or 0) - _FRS_NOISE or profile.bleu > final.bleu)
    ]
    steps = [*earlier, final.step]
    return sorted(steps[place] for place in spread(size, len(steps)))


def spread(count: int, places: int) -> list[int]:
    """Up to `count` places from the last to the first, far apart, as neighbours teach alike."""
    return np.linspace(places - 1, 0, min(count, places)).round().astype(int).tolist()


def pick_from_profile(profiles: list[Checkpoint]) -> Selected:
    good = _good(profiles, _PROFILE_PICK_BLEU_SHARE)
    best = max(reversed(good), key=lambda profile: profile.frs or 0, default=profiles[-1])
    why = (
        f"Step {best.step} has the most monotonic word order (FRS {best.frs:.3f}) of the "
        f"checkpoints with at least {_PROFILE_PICK_BLEU_SHARE:.0%} of the best BLEU."
        if good
        else "No checkpoint gave sound translations, so the final one stands; train for longer."
    )
    return Selected(
        strategy="profile-only",
        steps=[best.step],
        shortlist=[profile.step for profile in good],
        reason=f"{why} This choice comes from the profile only: no student was trained to make it.",
    )
