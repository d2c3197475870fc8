"""Train the students whose cells are missing."""

from dataclasses import replace
from functools import cached_property

import cells
from arms import COMPARED, SEEDS, methods, recorded_search

from teachsel.cores import cores
from teachsel.pipeline.branches import Trunk, search_bleu
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.students import ensure_students, full_student, load_and_score
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.selection.verdict import judge
from teachsel.store.files import read_json
from teachsel.store.records import Method

# Decoding moves a teacher's dev BLEU by less than this between machines and releases.
_SAME_TEACHER_BLEU = 0.2


def note_students(experiment, wanted, task):
    """`wanted` gives each cell's name the arguments of `task`."""
    done = cells.load()
    left = [name for name in wanted if name not in done]
    # A few at a time, so that a run that is stopped has noted what it finished.
    for first in range(0, len(left), cores()):
        names = left[first : first + cores()]
        students = ensure_students(experiment, [task(*wanted[name]) for name in names])
        for name, student in zip(names, students, strict=True):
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


class Study:
    """Of one corpus. A new work folder rebuilds the recorded search's corpora, not its branches."""

    def __init__(self, corpus, experiment):
        self.corpus, self.experiment, self.search = corpus, experiment, recorded_search(corpus)

    def train(self, wanted):
        named = {cells.name(self.corpus, *cell): cell for cell in wanted}
        note_students(self.experiment, named, self._task)

    def note_verdict(self):
        if (name := f"{self.corpus} verdict 1x") in cells.load():
            return
        tasks = [[self._task(arm, 1, seed) for seed in SEEDS] for arm in COMPARED]
        sides = (ensure_students(self.experiment, each) for each in tasks)
        ours, final = ([load_and_score(self.experiment, x, "test")[1] for x in y] for y in sides)
        verdict = judge(ours, final, final, same_corpus=False)
        cells.add(name, **verdict.model_dump(include={"outcome", "gain", "interval"}))

    @cached_property
    def corpora(self):
        ensure_teacher(self.experiment)
        bleu = {str(x.step): x.bleu for x in self.experiment.run.profiles}
        recorded = cells.load()[f"{self.corpus} search"]["teacher_bleu"]
        if any(abs(bleu[step] - x) > _SAME_TEACHER_BLEU for step, x in recorded.items()):
            raise SystemExit(f"The {self.corpus} cells are another teacher's. Delete them first.")
        return Corpora(self.experiment, pooled=self.search.selected.shortlist)

    @cached_property
    def trunk(self):
        singles = self.corpora.ensure([Method(steps=[x]) for x in self.search.selected.shortlist])
        # A later search in this folder reuses the trunk, and must still be charged for it.
        with self.experiment.run.timing("search"):
            return Trunk(self.experiment, singles)

    def _corpus(self, arm):
        if arm == "references":
            return self.experiment.data.folder
        method = methods(self.corpus)[arm]
        if method.weights:
            method = method.model_copy(update={"judge": self.trunk.folder.name})
        return self.corpora.ensure([method])[0]

    def _task(self, arm, times, seed, recipe=""):
        student = self.experiment.settings.student
        students = times + (self._search_in_students() if arm == "compute" else 0)
        changes = {key: float(x) for key, x in (each.split("=") for each in recipe.split())}
        settings = student.model_copy(update=changes | {"steps": round(students * student.steps)})
        return replace(
            full_student(self.experiment, self._corpus(arm), seed - 1), settings=settings
        )

    def _search_in_students(self):
        """Students run one to a core. The fastest was the least disturbed."""
        done = cells.load()
        fastest = min(done[cells.name(self.corpus, "selected", 1, x)]["seconds"] for x in SEEDS)
        return done[f"{self.corpus} search"]["core_seconds"] / fastest
