"""Which model the user means."""

from collections.abc import Sequence
from pathlib import Path

from teachsel import events
from teachsel.engines.model_folder import Blueprint, average_weights, load_weights
from teachsel.errors import TeachselError
from teachsel.store.files import building
from teachsel.store.records import Method
from teachsel.store.run_folder import DESCRIPTION, RunFolder, is_run, teacher_name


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


def chosen_method(run: RunFolder, step: int | None, one_model: bool = False) -> Method:
    """The checkpoint that the user named, or else the run's choice, or else the final one."""
    if step is not None:
        return Method(steps=[step])
    if not (search := run.search):
        checkpoint(run)
        events.note("No checkpoint has been selected in this run, so the final one is taken.")
        return Method(steps=[run.final_step])
    if one_model and search.selected.strategy == "pool":
        best = Method(steps=search.one_model)
        events.note(f"This needs one model, so {best.description} stands for the pool.")
        return best
    return search.selected.method


def teacher_model(run: RunFolder, steps: Sequence[int]) -> Path:
    """One checkpoint, or the average of several, which is saved beside them."""
    parts = [checkpoint(run, step) for step in steps]
    folder = parts[0] if len(parts) == 1 else parts[0].with_name(teacher_name(steps))
    if not folder.exists():
        with building(folder) as staging:
            weights = average_weights(map(load_weights, parts))
            Blueprint.load(parts[-1]).save(staging, weights, step=steps[-1], averaged=list(steps))
    return folder


def teacher_folder(path: Path, step: int | None = None) -> Path:
    if not is_run(path):
        return _model_folder(path)
    run = RunFolder.open(path)
    return teacher_model(run, chosen_method(run, step, one_model=True).steps)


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
