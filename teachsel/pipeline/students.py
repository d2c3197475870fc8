"""Students: trunks, branches and full ones alike are keyed by their data, settings and seed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from teachsel.analysis.quality import Bleu
from teachsel.corpus.dataset import Dataset
from teachsel.engines import native
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.translator import Beam, Translator
from teachsel.engines.workers import run_jobs
from teachsel.errors import TeachselError
from teachsel.formats.segmented import join
from teachsel.formats.token_arrays import Sentences
from teachsel.pipeline.distillation import ensure_distilled
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.request import StrPath
from teachsel.pipeline.teacher import chosen_step
from teachsel.settings.merging import build_settings, values_of
from teachsel.settings.schema import Student
from teachsel.store.files import make_key


@dataclass(frozen=True)
class Lesson:
    """One student to train: on the mix of `corpora`, from scratch or from the model `start`."""

    name: str
    corpora: tuple[Path, ...]
    settings: Student
    seed: int
    start: Path | None = None


def train_student(
    run: StrPath,
    *,
    step: int | None = None,
    references: bool = False,
    overrides: Mapping[str, Any] | None = None,
    device: str | None = None,
    seed: int | None = None,
    exact: bool = False,
) -> Path:
    """Train one student, on a checkpoint's corpus or on the references, and return its folder.

    It becomes the run's student. The other arguments apply to this student only.
    """
    with open_run(run, {"device": device}) as experiment:
        stored = values_of(experiment.settings)
        values = stored | dict(overrides or {}) | ({} if seed is None else {"seed": seed})
        values["decoding.exact"] |= exact
        experiment = replace(experiment, settings=build_settings(values))
        for name, value in values_of(experiment.settings).items():
            if (
                name.startswith(("corpus.", "data.", "teacher.", "precision"))
                and value != stored[name]
            ):
                raise TeachselError(f"{name} is not a student's setting. Change it with prepare.")
        corpus = experiment.data.folder
        if not references:
            (corpus,) = ensure_distilled(experiment, [chosen_step(experiment, step)])
        (student,) = ensure_students(experiment, [full_lesson(experiment, corpus)])
        experiment.run.set_student(student)
        return student


def full_lesson(experiment: Experiment, corpus: Path, repeat: int = 0) -> Lesson:
    seed = experiment.settings.seed + repeat
    teacher = "references" if corpus == experiment.data.folder else corpus.name.rpartition("-")[0]
    return Lesson(f"{teacher}-seed-{seed}", (corpus,), experiment.settings.student, seed)


def ensure_students(experiment: Experiment, lessons: Sequence[Lesson]) -> list[Path]:
    folders = [_folder(experiment, lesson) for lesson in lessons]
    if not all(folder.exists() for folder in folders):
        distinct = dict(zip(folders, lessons, strict=True))
        fresh = replace(experiment)  # without cached values, which a worker need not be sent
        jobs = [partial(_train, fresh, lesson, folder) for folder, lesson in distinct.items()]
        run_jobs("students", jobs, experiment.hardware)
    return folders


def score_student(experiment: Experiment, student: Translator, part: str) -> tuple[list[str], Bleu]:
    sources = experiment.data.lines(part, "source")
    lines = student.translate(sources, Beam(experiment.settings.student.length_beam))
    lines = join(lines, experiment.data.vocabularies.target_marker)
    return lines, experiment.scorer(part).bleu(lines)


def load_and_score(experiment: Experiment, student: Path, part: str) -> tuple[list[str], Bleu]:
    return score_student(experiment, Translator.load(student, experiment.decoding_hardware), part)


def _folder(experiment: Experiment, lesson: Lesson) -> Path:
    corpora = [corpus.name for corpus in lesson.corpora]
    start = lesson.start and lesson.start.name
    inputs = (
        corpora,
        start,
        lesson.settings.keyed(),
        lesson.seed,
        experiment.hardware.precision,
    )
    return experiment.run.path / "students" / make_key(lesson.name, 1, *inputs)


def _train(experiment: Experiment, lesson: Lesson, folder: Path) -> None:
    if folder.exists():
        return
    source, target = (
        Sentences.concatenate([Dataset(corpus).tokens(side) for corpus in lesson.corpora])
        for side in ("source", "target")
    )
    native.train_student(
        f"student {lesson.name}",
        folder,
        Blueprint(lesson.settings, experiment.data.vocabularies),
        (source, target),
        lesson.seed,
        experiment.hardware,
        lesson.start,
        dev_bleu=lambda student: score_student(experiment, student, "dev")[1].score,
    )
