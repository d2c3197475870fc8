"""Train the students whose cells are missing."""

from dataclasses import replace
from functools import cached_property
from itertools import product

import cells
from arms import (
    ARMS,
    CALIBRATION,
    COMPARED,
    CORPORA,
    GRID,
    GRID_CORPORA,
    SEEDS,
    arm_of,
    methods,
    recorded_search,
)
from calibration import calibrate

import teachsel
from teachsel.cores import cores
from teachsel.pipeline.branches import Trunk, search_bleu
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.search import ensure_search
from teachsel.pipeline.students import ensure_students, full_student, load_and_score
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.selection.verdict import judge
from teachsel.store.files import read_json
from teachsel.store.records import Method

# Decoding moves a teacher's dev BLEU by less than this between machines and releases.
_SAME_TEACHER_BLEU = 0.2


def run_cells(corpus, data, work, arms, multiples, seeds):
    target, files, changes = CORPORA[corpus]
    paths = dict(zip(("corpus", "dev", "test"), (data / corpus / x for x in files), strict=False))
    run = teachsel.prepare(
        source="en", target=target, out=work / corpus, overrides=changes, **paths
    )
    with open_run(run, {}) as experiment:
        ensure_teacher(experiment)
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
        if CALIBRATION in arms:
            calibrate(corpus, experiment, 3)


def calibrate_on_the_demo(work):
    """Its students are cheap enough to have a dozen."""
    with open_run(teachsel.prepare(recipe="demo", out=work / "demo"), {}) as experiment:
        calibrate("demo", experiment, 12)


def _search(name, experiment):
    """`corpora_core_seconds` is the part that a grid pays too: the corpora, and their judge."""
    if not recorded_search(name):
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


class Study:
    """Of one corpus. A new work folder rebuilds the recorded search's corpora, not its branches."""

    def __init__(self, corpus, experiment):
        self.corpus, self.experiment, self.search = corpus, experiment, recorded_search(corpus)
        self.corpora = Corpora(experiment, pooled=self.search.selected.shortlist)
        bleu = {str(x.step): x.bleu for x in experiment.run.profiles}
        recorded = cells.load()[f"{corpus} search"]["teacher_bleu"]
        if any(abs(bleu[step] - x) > _SAME_TEACHER_BLEU for step, x in recorded.items()):
            raise SystemExit(f"The {corpus} cells are another teacher's. Delete them to go on.")

    def train(self, wanted):
        done = cells.load()
        left = [x for x in dict.fromkeys(wanted) if cells.name(self.corpus, *x) not in done]
        # A few at a time, so that a run that is stopped has noted what it finished.
        for first in range(0, len(left), cores()):
            some = left[first : first + cores()]
            students = ensure_students(self.experiment, [self._task(*cell) for cell in some])
            for cell, student in zip(some, students, strict=True):
                self._note_student(cells.name(self.corpus, *cell), student)

    def note_verdict(self):
        if (name := f"{self.corpus} verdict 1x") in cells.load():
            return
        tasks = [[self._task(arm, 1, seed) for seed in SEEDS] for arm in COMPARED]
        ours, final = (
            [self._test(x)[1] for x in ensure_students(self.experiment, each)] for each in tasks
        )
        verdict = judge(ours, final, final, same_corpus=False)
        cells.add(name, **verdict.model_dump(include={"outcome", "gain", "interval"}))

    @cached_property
    def trunk(self):
        singles = [Method(steps=[step]) for step in self.search.selected.shortlist]
        # A later search in this folder reuses the trunk, and must still be charged for it.
        with self.experiment.run.timing("search"):
            return Trunk(self.experiment, self.corpora.ensure(singles))

    def _corpus(self, arm):
        if arm == "references":
            return self.experiment.data.folder
        method = methods(self.corpus)[arm]
        if method.weights:
            method = method.model_copy(update={"judge": self.trunk.folder.name})
        return self.corpora.ensure([method])[0]

    def _task(self, arm, times, seed):
        student = self.experiment.settings.student
        students = times + (self._search_in_students() if arm == "compute" else 0)
        settings = student.model_copy(update={"steps": round(students * student.steps)})
        return replace(
            full_student(self.experiment, self._corpus(arm), seed - 1), settings=settings
        )

    def _search_in_students(self):
        """Students run one to a core. The fastest was the least disturbed."""
        done = cells.load()
        fastest = min(done[cells.name(self.corpus, "selected", 1, x)]["seconds"] for x in SEEDS)
        return done[f"{self.corpus} search"]["core_seconds"] / fastest

    def _test(self, student):
        return load_and_score(self.experiment, student, "test")

    def _note_student(self, name, student):
        (lines, bleu), facts = self._test(student), read_json(student / "model.json")
        cells.add(
            name,
            bleu=bleu.score,
            chrf=self.experiment.scorer("test").chrf(lines),
            dev_bleu=search_bleu(self.experiment, student),
            steps=facts["step"],
            seconds=round(facts["seconds"]),
        )
