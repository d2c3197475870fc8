"""Students: trunks, branches and full ones alike are keyed by their data, settings and seed."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from teachsel.analysis.quality import Bleu
from teachsel.engines.engine import Task
from teachsel.engines.jobs import Job
from teachsel.engines.reranking import rerank
from teachsel.engines.translator import Beam, Translator
from teachsel.formats.segmented import join
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import engine_inputs
from teachsel.pipeline.locating import checkpoint
from teachsel.store.files import make_key


def full_student(experiment: Experiment, corpus: Path, repeat: int = 0) -> Task:
    seed, data = experiment.settings.seed + repeat, experiment.data.folder
    teacher = "references" if corpus == data else corpus_label(corpus)
    return Task(f"{teacher}-seed-{seed}", experiment.settings.student, data, (corpus,), seed)


def corpus_label(corpus: Path) -> str:
    """Its key without the hash."""
    return corpus.name.rpartition("-")[0]


def ensure_students(experiment: Experiment, tasks: Sequence[Task]) -> list[Path]:
    folders = [_folder(experiment, task) for task in tasks]
    distinct, sent = dict(zip(folders, tasks, strict=True)), experiment.for_worker()
    jobs = [Job(folder, partial(_train, sent, task, folder)) for folder, task in distinct.items()]
    experiment.workers.run("students", jobs, are_long=True)
    return folders


def reranker(experiment: Experiment) -> Translator | None:
    if not experiment.settings.student.rerank:
        return None
    return Translator.load(checkpoint(experiment.run), experiment.decoding_hardware)


def student_translations(
    experiment: Experiment, student: Translator, teacher: Translator | None, lines: list[str]
) -> list[str]:
    lengths = experiment.settings.student.length_beam
    found = student.n_best(lines, Beam(lengths), lengths if teacher else 1)
    found = rerank(teacher, student, lines, found) if teacher else found
    return join([each[0].text for each in found], student.vocabularies.target_marker)


def score_student(experiment: Experiment, student: Translator, part: str) -> tuple[list[str], Bleu]:
    sources = experiment.data.lines(part, "source")
    lines = student_translations(experiment, student, reranker(experiment), sources)
    return lines, experiment.scorer(part).bleu(lines)


def load_and_score(experiment: Experiment, student: Path, part: str) -> tuple[list[str], Bleu]:
    return score_student(experiment, experiment.decoding_engine.translator(student), part)


def _folder(experiment: Experiment, task: Task) -> Path:
    corpora, start = [corpus.name for corpus in task.corpora], task.start and task.start.name
    inputs = [corpora, start, task.settings.keyed(), task.seed, experiment.hardware.precision]
    inputs += engine_inputs(experiment.settings, "student_flags")
    return experiment.run.path / "students" / make_key(task.name, 1, *inputs)


def _train(experiment: Experiment, task: Task, folder: Path) -> None:
    experiment.training_engine.train_student(
        task, folder, lambda student: score_student(experiment, student, "dev")[1].score
    )
