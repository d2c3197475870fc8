"""Which model the user means."""

from pathlib import Path

from teachsel import events
from teachsel.errors import TeachselError
from teachsel.store.run_folder import DESCRIPTION, RunFolder, is_run


def require_checkpoints(run: RunFolder) -> dict[int, Path]:
    if not run.checkpoints:
        remedy = f"Run: teachsel train teacher {run.path}"
        remedy = "Import it again." if run.info.kind == "imported" else remedy
        raise TeachselError(f"{run.path} has no teacher for its settings. {remedy}")
    return run.checkpoints


def checkpoint(run: RunFolder, step: int | None = None) -> Path:
    """By default the final one."""
    saved, step = require_checkpoints(run), run.final_step if step is None else step
    if step not in saved:
        raise TeachselError(
            f"{run.path} has no checkpoint at step {step}. "
            f"Choose one with --step: {', '.join(map(str, saved))}."
        )
    return saved[step]


def chosen_step(run: RunFolder, step: int | None) -> int:
    """The step that the user named, or else the selected one, or else the final one."""
    if step is not None:
        return step
    if search := run.search:
        return search.selected.steps[0]
    checkpoint(run)
    events.note("No checkpoint has been selected in this run, so the final one is taken.")
    return run.final_step


def teacher_folder(path: Path, step: int | None = None) -> Path:
    if not is_run(path):
        return _model_folder(path)
    run = RunFolder.open(path)
    return checkpoint(run, chosen_step(run, step))


def student_folder(path: Path) -> Path:
    if not is_run(path):
        return _model_folder(path)
    if student := RunFolder.open(path).student:
        return student
    raise TeachselError(
        f"{path} has no student for its settings. Run: teachsel train student {path}"
    )


def _model_folder(path: Path) -> Path:
    if not (path / DESCRIPTION).is_file():
        raise TeachselError(f"{path} is neither a model folder nor a run. Check the path.")
    return path
