"""The corpora, and what each arm's student trains on."""

from dataclasses import replace
from itertools import product

import cells
from calibration import calibrate

import teachsel
from teachsel.cores import cores
from teachsel.pipeline.branches import search_bleu
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.search import ensure_search
from teachsel.pipeline.students import ensure_students, full_student, load_and_score
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.selection.verdict import judge
from teachsel.store.files import read_json
from teachsel.store.records import Method

# The target language, the files, and changes to the default settings.
CORPORA = {
    "enja": ("ja", ("train", "dev", "test"), {}),
    "multi30k": ("de", ("train", "val", "test_2016_flickr"), {}),
    "tatoeba-en-ru": ("ru", ("all.tsv",), {}),
    # Over three times the pairs, so the default teacher would not converge.
    "tatoeba-en-de": ("de", ("train", "dev", "test"), {"teacher.steps": 24_000}),
}
ARMS = {
    "references": "References",
    "final": "Final checkpoint",
    "checkpoint": "Best single checkpoint",
    "reranked": "Final n-best, re-ranked",
    "selected": "Selected",
    "compute": "Final, with the search's compute",
}
# A full student for each of the search's trials, with one seed, on the two tuning corpora.
GRID, GRID_CORPORA = "grid", ("enja", "multi30k")
CALIBRATION = "calibration"
SEEDS, _COMPARED = (1, 2, 3), ("selected", "final")


def run_cells(corpus, data, work, arms, multiples, seeds):
    target, files, changes = CORPORA[corpus]
    paths = dict(zip(("corpus", "dev", "test"), (data / corpus / x for x in files), strict=False))
    # Named, so that a teacher that an earlier release trained can serve.
    overrides = {"search.strategy": "auto", "search.scored": 2000, "search.finalists": 2, **changes}
    run = teachsel.prepare(
        source="en", target=target, out=work / corpus, overrides=overrides, **paths
    )
    with open_run(run, {}) as experiment:
        ensure_teacher(experiment)
        search = ensure_search(experiment)
        _note_search(corpus, experiment, search)
        wanted = list(product([x for x in arms if x in ARMS], sorted(multiples)[::-1], seeds))
        if GRID in arms and corpus in GRID_CORPORA:
            wanted += [(f"trial-{i}", 1, 1) for i in range(len(search.trials))]
        # The compute arm's steps follow from the times of the others.
        for is_compute in (False, True):
            _train(
                corpus, experiment, search, [x for x in wanted if (x[0] == "compute") == is_compute]
            )
        if set(_COMPARED) <= set(arms) and set(SEEDS) <= set(seeds):
            for times in multiples:
                _note_verdict(corpus, experiment, search, times)
        if CALIBRATION in arms:
            calibrate(corpus, experiment, 3)


def calibrate_on_the_demo(work):
    """Its students are cheap enough to have a dozen."""
    with open_run(teachsel.prepare(recipe="demo", out=work / "demo"), {}) as experiment:
        calibrate("demo", experiment, 12)


def _train(corpus, experiment, search, wanted):
    left = [cell for cell in wanted if cells.name(corpus, *cell) not in cells.load()]
    tasks = [_task(corpus, experiment, search, *cell) for cell in left]
    for cell, student in zip(left, ensure_students(experiment, tasks), strict=True):
        _note_student(cells.name(corpus, *cell), experiment, student)


def _note_search(corpus, experiment, search):
    report = teachsel.load_report(experiment.run.path)
    if f"{corpus} search" not in cells.load():
        cells.add(
            f"{corpus} search",
            core_seconds=cores() * (report.seconds["search"] + report.seconds["distill"]),
            teacher_bleu={x.step: x.bleu for x in report.checkpoints[-4:]},
            **search.model_dump(
                exclude_none=True, exclude={"trials": {"__all__": {"judge", "state"}}}
            ),
        )


def _task(corpus, experiment, search, arm, times, seed):
    final, folder = Method(steps=[experiment.run.final_step]), experiment.data.folder
    methods = {f"trial-{i}": trial for i, trial in enumerate(search.trials)} | {
        "final": final,
        "checkpoint": search.best_checkpoint,
        "reranked": next(x for x in search.trials if x.weights and x.steps == final.steps),
        "selected": search.selected,
        "compute": final,
    }
    if arm != "references":
        (folder,) = Corpora(experiment).ensure([methods[arm]])
    student = experiment.settings.student
    steps = times * student.steps + (
        _search_in_steps(corpus, experiment) if arm == "compute" else 0
    )
    task = full_student(experiment, folder, seed - 1)
    return replace(task, settings=student.model_copy(update={"steps": steps}))


def _search_in_steps(corpus, experiment):
    """Students run one to a core. The fastest was the least disturbed."""
    done = cells.load()
    fastest = min(done[cells.name(corpus, "selected", 1, seed)]["seconds"] for seed in SEEDS)
    return round(
        done[f"{corpus} search"]["core_seconds"] / fastest * experiment.settings.student.steps
    )


def _note_verdict(corpus, experiment, search, times):
    if (name := f"{corpus} verdict {times}x") in cells.load():
        return
    tasks = [[_task(corpus, experiment, search, x, times, i) for i in SEEDS] for x in _COMPARED]
    ours, final = (
        [load_and_score(experiment, x, "test")[1] for x in ensure_students(experiment, each)]
        for each in tasks
    )
    verdict = judge(ours, final, final, same_corpus=False)
    cells.add(name, **verdict.model_dump(include={"outcome", "gain", "interval"}))


def _note_student(name, experiment, student):
    lines, bleu = load_and_score(experiment, student, "test")
    facts = read_json(student / "model.json")
    cells.add(
        name,
        bleu=bleu.score,
        chrf=experiment.scorer("test").chrf(lines),
        dev_bleu=search_bleu(experiment, student),
        steps=facts["step"],
        seconds=round(facts["seconds"]),
    )
