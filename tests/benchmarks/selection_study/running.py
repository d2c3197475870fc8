"""Run what was asked for and is missing. A teacher is trained only if a cell needs it."""

from itertools import product

import cells
from arms import (
    ARMS,
    CALIBRATION,
    COMPARED,
    CORPORA,
    GRID,
    GRID_CORPORA,
    LONGER_TEACHERS,
    RECIPE,
    RECIPES,
    SEEDS,
    TEACHER,
    arm_of,
    best_recipe,
    recorded_search,
)
from calibration import calibrate
from students import Study, note_students

import teachsel
from teachsel.cores import cores
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.search import ensure_search
from teachsel.pipeline.students import full_student
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.store.files import read_json
from teachsel.store.records import Method


def run_cells(corpus, data, work, arms, multiples, seeds):
    with _opened(corpus, data, work / corpus, {}) as experiment:
        _search(corpus, experiment)
        study = Study(corpus, experiment)
        # Longer training is for the gain alone.
        wanted = product([x for x in arms if x in ARMS], sorted(multiples)[::-1], seeds)
        wanted = [
            (arm, times, seed) for arm, times, seed in wanted if times == 1 or arm in COMPARED
        ]
        if GRID in arms and corpus in GRID_CORPORA:
            trials = _search(f"{corpus} {GRID}", experiment).trials
            wanted += [(arm_of(corpus, trial), 1, 1) for trial in trials]
        # The compute arm's steps follow from the times of the others.
        for is_compute in (False, True):
            study.train([cell for cell in wanted if (cell[0] == "compute") == is_compute])
        if 1 in multiples and set(COMPARED) <= set(arms) and set(SEEDS) <= set(seeds):
            study.note_verdict()
        if RECIPE in arms and corpus in RECIPES:
            study.train([("final", 1, 1, recipe) for recipe in RECIPES[corpus]])
            study.train([("selected", 1, 1, best_recipe(corpus))])
        if CALIBRATION in arms:
            calibrate(corpus, experiment, 3)
    if TEACHER in arms and corpus in LONGER_TEACHERS:
        with _opened(corpus, data, work / f"{corpus}-longer", LONGER_TEACHERS[corpus]) as longer:
            _teach_longer(corpus, longer, seeds)


def calibrate_on_the_demo(work):
    """Its students are cheap enough to have a dozen."""
    with open_run(teachsel.prepare(recipe="demo", out=work / "demo"), {}) as experiment:
        calibrate("demo", experiment, 12)


def _opened(corpus, data, out, more_changes):
    target, files, changes = CORPORA[corpus]
    paths = dict(zip(("corpus", "dev", "test"), (data / corpus / x for x in files), strict=False))
    overrides = changes | more_changes
    run = teachsel.prepare(source="en", target=target, out=out, overrides=overrides, **paths)
    return open_run(run, {})


def _teach_longer(corpus, experiment, seeds):
    def task(seed):
        ensure_teacher(experiment)
        bleu = {x.step: x.bleu for x in experiment.run.profiles}
        cells.add(f"{corpus} longer {TEACHER}", teacher_bleu=bleu)
        (final,) = Corpora(experiment).ensure([Method(steps=[experiment.run.final_step])])
        return full_student(experiment, final, seed - 1)

    note_students(experiment, {cells.name(corpus, TEACHER, 1, x): [x] for x in seeds}, task)


def _search(name, experiment):
    """`corpora_core_seconds` is the part that a grid pays too: the corpora, and their judge."""
    if not recorded_search(name):
        ensure_teacher(experiment)
        search, report = ensure_search(experiment), teachsel.load_report(experiment.run.path)
        trunk = next(trial.judge for trial in search.trials if trial.judge)
        judging = read_json(experiment.run.path / "students" / trunk / "model.json")["seconds"]
        left_out = {"trials": {"__all__": {"judge", "state"}}}
        cells.add(
            f"{name} search",
            cores=cores(),
            core_seconds=cores() * (report.seconds["search"] + report.seconds["distill"]),
            corpora_core_seconds=cores() * (judging + report.seconds["distill"]),
            teacher_bleu={x.step: x.bleu for x in report.checkpoints[-4:]},
            **search.model_dump(exclude_none=True, exclude=left_out),
        )
    return recorded_search(name)
