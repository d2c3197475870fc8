"""Train the teacher, and profile its checkpoints as they appear."""

from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.engines import native
from teachsel.engines.model_folder import Blueprint
from teachsel.errors import TeachselError
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.profiling import Profiler
from teachsel.pipeline.request import Changes, StrPath
from teachsel.store.records import Checkpoint


def train_teacher(run: StrPath, **changes: Unpack[Changes]) -> Path:
    """Train or resume a prepared run's teacher, and return its final checkpoint's folder."""
    with open_run(run, changes) as experiment:
        ensure_teacher(experiment)
        return checkpoint(experiment, experiment.settings.teacher.steps)


def profile(run: StrPath, **changes: Unpack[Changes]) -> list[Checkpoint]:
    """Profile the checkpoints that have no profile yet, and return all the profiles."""
    with open_run(run, changes) as experiment:
        _require_checkpoints(experiment)
        Profiler(experiment).catch_up()
        return experiment.run.profiles


def ensure_teacher(experiment: Experiment) -> None:
    run, settings, data = experiment.run, experiment.settings, experiment.data
    profiler = Profiler(experiment)
    profiler.catch_up()
    if settings.teacher.steps in run.checkpoints:
        return
    if run.checkpoints:
        events.note(f"Resuming the teacher after step {max(run.checkpoints)}.")
    blueprint = Blueprint(settings.teacher, data.vocabularies)
    pairs = data.tokens("source"), data.tokens("target")
    folder = run.result("teacher")
    with run.timing("teacher"):
        for _ in native.train_teacher(folder, blueprint, pairs, settings.seed, experiment.hardware):
            profiler.catch_up()


def checkpoint(experiment: Experiment, step: int) -> Path:
    saved = _require_checkpoints(experiment)
    if step not in saved:
        raise TeachselError(
            f"{experiment.run.path} has no checkpoint at step {step}. "
            f"Choose one with --step: {', '.join(map(str, saved))}."
        )
    return saved[step]


def chosen_step(experiment: Experiment, step: int | None) -> int:
    """The step that the user named, or else the selected one, or else the final one."""
    if step is not None:
        return step
    if search := experiment.run.search:
        return search.selected.steps[0]
    checkpoint(experiment, experiment.settings.teacher.steps)
    events.note("No checkpoint has been selected in this run, so the final one teaches.")
    return experiment.settings.teacher.steps


def _require_checkpoints(experiment: Experiment) -> dict[int, Path]:
    run = experiment.run
    if not run.checkpoints:
        raise TeachselError(
            f"{run.path} has no teacher for its settings. Run: teachsel train teacher {run.path}"
        )
    return run.checkpoints
