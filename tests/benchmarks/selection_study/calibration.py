"""How often the verdict sees a difference between students that differ only in their seeds."""

from itertools import combinations
from statistics import fmean, stdev
from types import SimpleNamespace

import cells
import numpy as np

from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.students import ensure_students, full_student, load_and_score
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.selection.verdict import judge
from teachsel.store.records import Method

_SEEDS, _VERDICTS, _RESAMPLES = 3, 4000, 1000


def calibrate(name, experiment, count):
    """Simulated from the spread of `count` students; and on those, if there are enough."""
    if f"{name} calibration" in cells.load():
        return
    ensure_teacher(experiment)
    (final,) = Corpora(experiment).ensure([Method(steps=[experiment.run.final_step])])
    folders = ensure_students(
        experiment, [full_student(experiment, final, i) for i in range(count)]
    )
    scores = (load_and_score(experiment, folder, "test")[1] for folder in folders)
    real = [_student(bleu.score, bleu.resampled()) for bleu in scores]
    over_seeds = stdev(student.score for student in real)
    gaps = (np.var(a.resampled() - b.resampled()) / 2 for a, b in combinations(real, 2))
    over_sentences, random = fmean(gaps) ** 0.5, np.random.default_rng(0)

    def simulated():
        means = random.normal(0, over_seeds, 2 * _SEEDS)
        return [_student(x, random.normal(x, over_sentences, _RESAMPLES)) for x in means]

    facts = {"students": count, "sd_over_seeds": over_seeds, "sd_over_sentences": over_sentences}
    facts["simulated"] = _false_alarms(simulated)
    if count >= 2 * _SEEDS:
        facts["real"] = _false_alarms(lambda: [real[i] for i in random.permutation(count)])
    cells.add(f"{name} calibration", **facts)


def _student(score, resampled):
    """What the verdict asks of a student, with the slow resampling done once."""
    return SimpleNamespace(score=score, resampled=lambda: resampled, signature="")


def _false_alarms(draw):
    sides = ((x[:_SEEDS], x[_SEEDS : 2 * _SEEDS]) for x in (draw() for _ in range(_VERDICTS)))
    return fmean(judge(a, b, b, same_corpus=False).outcome != "no-difference" for a, b in sides)
