"""Train one student outside `select`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError
from teachsel.formats.text import StrPath
from teachsel.pipeline.assessment import make_run_student
from teachsel.pipeline.corpora import chosen_corpus
from teachsel.pipeline.preflight import check_extras
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.request import changed_values
from teachsel.pipeline.students import ensure_students, full_student
from teachsel.settings.merging import values_of

_OF_THE_RUN = ("corpus.", "data.", "teacher.", "precision", "engine")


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
    """Train one student, on the selected corpus, a step's or the references; return its folder.

    It becomes the run's student. The other arguments apply to this student only.
    """
    with open_run(run, {"device": device}) as experiment:
        stored = values_of(experiment.settings)
        values = changed_values({"overrides": overrides or {}, "seed": seed, "exact": exact})
        experiment = experiment.with_settings(values)
        for name, value in values_of(experiment.settings).items():
            if name.startswith(_OF_THE_RUN) and value != stored[name]:
                raise TeachselError(f"{name} is not a student's setting. Change it with prepare.")
        check_extras(experiment.settings)
        corpus = experiment.data.folder if references else chosen_corpus(experiment, step)
        (student,) = ensure_students(experiment, [full_student(experiment, corpus)])
        make_run_student(experiment, student)
        return student
