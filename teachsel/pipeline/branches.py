"""Short students that branch from one shared trunk, to compare corpora cheaply.

Short students trained from scratch rank teachers wrongly; branches of a strong trunk do not.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from teachsel.engines.engine import Task
from teachsel.formats.line_file import LineFile
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.students import corpus_label, ensure_students, reranker, student_translations
from teachsel.settings.schema import Student

# A branch at the full rate would spend its few steps recovering from the jolt.
_BRANCH_RATE_SHARE = 1 / 3
LONGER = 2


def shortened(student: Student, share: float, rate_share: float = 1) -> Student:
    changes = {
        "steps": max(1, round(student.steps * share)),
        "warmup": student.warmup and max(1, round(student.warmup * share)),
        "learning_rate": student.learning_rate * rate_share,
    }
    return student.model_copy(update=changes)


def sampled_sources(experiment: Experiment) -> LineFile:
    sources = experiment.data.text("train", "source")
    order = np.random.default_rng(experiment.settings.seed).permutation(len(sources))
    return sources[np.sort(order[: experiment.settings.search.sample])]


class Trunk:
    """A student of the mix of `corpora`."""

    def __init__(self, experiment: Experiment, corpora: Sequence[Path]) -> None:
        self.experiment, settings = experiment, experiment.settings
        student = shortened(settings.student, settings.search.trunk_share)
        self._task = Task("trunk", student, experiment.data.folder, tuple(corpora), settings.seed)
        (self.folder,) = ensure_students(experiment, [self._task])

    def dev_bleu(self, corpora: Sequence[Path], times: int = 1) -> list[float]:
        """Of a branch on each corpus, `times` as long as usual."""
        settings = self.experiment.settings
        student = shortened(
            settings.student, times * settings.search.branch_share, _BRANCH_RATE_SHARE
        )
        branch = replace(self._task, settings=student, start=self.folder)
        tasks = [replace(branch, name=f"branch-{corpus_label(x)}", corpora=(x,)) for x in corpora]
        return [search_bleu(self.experiment, x) for x in ensure_students(self.experiment, tasks)]


def search_bleu(experiment: Experiment, student: Path) -> float:
    """On dev, topped up with held-out pairs, as a small dev set is noisier than the gaps."""
    data, scorer = experiment.data, experiment.scorer("dev")
    sources = data.lines("dev", "source")
    is_dev = data.summary.get("held_out") == "dev"
    more = 0 if is_dev else max(0, experiment.settings.search.scored - len(sources))
    sources += data.lines("held-out", "source")[:more]
    references = [*scorer.references, *data.joined("held-out", "target")[:more]]
    translator = experiment.decoding_engine.translator(student)
    lines = student_translations(experiment, translator, reranker(experiment), sources)
    return replace(scorer, references=references).bleu(lines).score
