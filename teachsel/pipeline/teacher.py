"""Train the teacher, and profile its checkpoints as they appear."""

from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.engines.engine import Task
from teachsel.errors import TeachselError
from teachsel.formats.text import StrPath
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.locating import checkpoint, require_checkpoints
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.profiling import Profiler
from teachsel.pipeline.request import Changes
from teachsel.pipeline.stopping import stop_if_unhelpful
from teachsel.store.records import Checkpoint
from teachsel.training import team


def train_teacher(run: StrPath, **changes: Unpack[Changes]) -> Path:
    """Train or resume a prepared run's teacher, and return its final checkpoint's folder."""
    with open_run(run, changes) as experiment:
        ensure_teacher(experiment)
        return checkpoint(experiment.run)


def profile(run: StrPath, **changes: Unpack[Changes]) -> list[Checkpoint]:
    """Profile the checkpoints that have no profile yet, and return all the profiles."""
    with open_run(run, changes) as experiment:
        require_checkpoints(experiment.run)
        Profiler(experiment).catch_up()
        return experiment.run.profiles


def ensure_teacher(experiment: Experiment) -> None:
    run, settings, data = experiment.run, experiment.settings, experiment.data.folder
    profiler = Profiler(experiment)

    def is_finished() -> bool:
        profiler.catch_up()
        stop_if_unhelpful(experiment)
        return run.final_step in run.checkpoints

    if is_finished():
        return
    if run.info.kind == "imported":
        raise TeachselError(f"{run.path} lacks checkpoints for its settings. Import them again.")
    if settings.search.patience and team.size() > 1:
        raise TeachselError(
            "torchrun cannot pause the teacher for a student. Set search.patience=0."
        )
    if run.checkpoints:
        events.note(f"Resuming the teacher after step {max(run.checkpoints)}.")
    task = Task("teacher", settings.teacher, data, (data,), settings.seed)
    with run.timing("teacher"):
        for _ in experiment.training_engine.train_teacher(task, run.result("teacher")):
            # At the last step the engine runs on, to tidy up.
            if is_finished() and run.final_step < settings.teacher.steps:
                break
