"""Choose a checkpoint by short students that branch from one shared trunk.

Short students trained from scratch rank teachers wrongly; branches of a strong trunk do not.
"""

import shutil
from pathlib import Path

import numpy as np

from teachsel import events
from teachsel.engines.engine import Task
from teachsel.formats.line_file import LineFile
from teachsel.pipeline.distillation import ensure_distilled
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.students import ensure_students, load_and_score
from teachsel.selection.shortlist import pick_from_profile, shortlist
from teachsel.selection.study import run_study
from teachsel.settings.schema import Settings, Student
from teachsel.store.files import building, staging_path
from teachsel.store.records import Search
from teachsel.store.run_folder import SEARCH, step_name

# A branch at the full rate would spend its few steps recovering from the jolt.
_BRANCH_RATE_SHARE = 1 / 3


def searches_with_students(settings: Settings) -> bool:
    return settings.search.trials > 0 and not settings.search.profile_only


def shortened(student: Student, share: float, rate_share: float = 1) -> Student:
    changes = {
        "steps": max(1, round(student.steps * share)),
        "warmup": student.warmup and max(1, round(student.warmup * share)),
        "learning_rate": student.learning_rate * rate_share,
    }
    return student.model_copy(update=changes)


def ensure_search(experiment: Experiment) -> Search:
    run = experiment.run
    if run.search:
        return run.search
    # A killed attempt may have left half a journal line or a lock. Its students are kept.
    shutil.rmtree(staging_path(run.result("search")), ignore_errors=True)
    with run.timing("search"), building(run.result("search")) as staging:
        if searches_with_students(experiment.settings):
            search = _search(experiment, staging / "journal.log")
        else:
            search = Search(trials=[], selected=pick_from_profile(run.profiles))
        search.save(staging / SEARCH)
    return search


def _search(experiment: Experiment, journal: Path) -> Search:
    settings, search = experiment.settings, experiment.settings.search
    size = search.shortlist or search.trials
    steps = shortlist(experiment.run.profiles, size, search.min_bleu_share)
    events.note(f"Shortlist: step {', '.join(map(str, steps))}.")
    corpora = dict(
        zip(steps, ensure_distilled(experiment, steps, _sample(experiment)), strict=True)
    )
    trunk_settings = shortened(settings.student, search.trunk_share)
    data, seed = experiment.data.folder, settings.seed
    task = Task("trunk", trunk_settings, data, tuple(corpora.values()), seed)
    (trunk,) = ensure_students(experiment, [task])
    branch = shortened(settings.student, search.branch_share, _BRANCH_RATE_SHARE)

    def dev_bleu(tried: list[int]) -> list[float]:
        tasks = [
            Task(f"branch-{step_name(step)}", branch, data, (corpora[step],), seed, trunk)
            for step in tried
        ]
        students = ensure_students(experiment, tasks)
        return [load_and_score(experiment, student, "dev")[1].score for student in students]

    if url := settings.workers.storage:
        return run_study(
            steps, search.trials, dev_bleu, seed, url, experiment.run.result("search").name
        )
    return run_study(steps, search.trials, dev_bleu, seed, journal)


def _sample(experiment: Experiment) -> LineFile:
    sources = experiment.data.text("train", "source")
    order = np.random.default_rng(experiment.settings.seed).permutation(len(sources))
    return sources[np.sort(order[: experiment.settings.search.sample])]
