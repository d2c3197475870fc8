"""The table of checkpoints, a row at a time so that it can also grow during training."""

from teachsel.store.records import Checkpoint, TextProfile

HEADER = (
    f"{'step':>10} {'stage':>5} {'BLEU':>6} {'chrF':>6} {'length':>6} {'FRS':>6} {'Kendall':>7}"
)


def _cell(value: float | None, width: int, digits: int) -> str:
    return f"{'-' if value is None else f'{value:.{digits}f}':>{width}}"


def _order_cells(profile: TextProfile) -> str:
    return f"{_cell(profile.frs, 6, 3)} {_cell(profile.kendall, 7, 3)}"


def checkpoint_row(profile: Checkpoint) -> str:
    quality = f"{profile.bleu:6.1f} {profile.chrf:6.1f} {_cell(profile.length_ratio, 6, 2)}"
    return f"{profile.step:>10} {profile.stage or '':>5} {quality} {_order_cells(profile)}"


def reference_row(profile: TextProfile) -> str:
    return f"{'references':<37} {_order_cells(profile)}"
