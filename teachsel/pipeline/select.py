"""The whole pipeline, in reading order."""

import shutil
from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.formats.text import StrPath
from teachsel.pipeline.assessment import make_run_student
from teachsel.pipeline.budget import within_budget
from teachsel.pipeline.corpora import chosen_corpus
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.exporting import export_files
from teachsel.pipeline.plan import describe_plan, make_plan
from teachsel.pipeline.prepare import describe_data, start_run
from teachsel.pipeline.request import Options
from teachsel.pipeline.search import ensure_search
from teachsel.pipeline.students import ensure_students, full_student
from teachsel.pipeline.teacher import ensure_teacher
from teachsel.pipeline.verdict import ensure_verdict
from teachsel.selection.study import open_storage
from teachsel.store.files import building, read_json
from teachsel.store.records import Selected
from teachsel.store.run_folder import MANIFEST


def select(corpus: StrPath | None = None, **options: Unpack[Options]) -> Path:
    """From a corpus to a chosen teacher, its corpus, a student and a verdict; or resume that.

    Returns the run folder, which `load_report` reads.
    """
    with start_run(corpus, options) as experiment:
        describe_data(experiment)
        fitted = within_budget(experiment, store=True)
        events.note(describe_plan(make_plan(fitted), experiment.hardware))
        if experiment.settings.workers.storage:
            open_storage(experiment.settings.workers.storage)
        ensure_teacher(experiment)
        selected = ensure_search(fitted).selected
        distilled = chosen_corpus(experiment)
        _publish_corpus(experiment, distilled, selected)
        if not experiment.settings.search.profile_only:
            if experiment.settings.verdict.seeds:
                ensure_verdict(experiment, distilled)
            # The first seed's student: taking the best one would be a choice made on the test set.
            (student,) = ensure_students(experiment, [full_student(experiment, distilled)])
            _publish_student(experiment, student)
        return experiment.run.path


def plan(corpus: StrPath | None = None, **options: Unpack[Options]) -> str:
    """Check the data and describe what `select` would do, without writing to the run folder."""
    with start_run(corpus, options, dry=True) as experiment:
        describe_data(experiment, kept=False)
        return describe_plan(make_plan(within_budget(experiment, store=False)), experiment.hardware)


def _publish_corpus(experiment: Experiment, distilled: Path, selected: Selected) -> None:
    run, folder = experiment.run, experiment.run.published
    source, target = (folder / f"train.{language}" for language in experiment.languages)
    if run.published_is_current and source.exists() and target.exists():
        return
    # Only a copy, and it may have learnt from the corpus that is being replaced.
    shutil.rmtree(folder / "student", ignore_errors=True)
    facts = {"selected": selected.model_dump(), "search": run.info.stages["search"]}
    copies = {source: distilled / "train.source", target: distilled / "train.target"}
    export_files(copies, folder / MANIFEST, read_json(distilled / MANIFEST) | facts)


def _publish_student(experiment: Experiment, student: Path) -> None:
    copy = experiment.run.published / "student"
    if not copy.exists():
        with building(copy) as staging:
            shutil.copytree(
                student, staging, dirs_exist_ok=True, ignore=shutil.ignore_patterns("scratch")
            )
    make_run_student(experiment, student)
