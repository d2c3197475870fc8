"""Everything that a report shows, read from a run that may still be training."""

from os import PathLike
from pathlib import Path

from teachsel.analysis.findings import Curves, Finding, check_findings
from teachsel.analysis.intervals import paired_change
from teachsel.analysis.stages import Boundary, find_stages
from teachsel.report.ingredients import Ingredient, find_ingredients
from teachsel.settings.merging import stored_settings
from teachsel.store.files import read_json
from teachsel.store.records import (
    Assessment,
    Checkpoint,
    Composition,
    Interval,
    Record,
    Reference,
    Search,
    Selected,
    Trial,
    Verdict,
    Word,
)
from teachsel.store.run_folder import (
    DESCRIPTION,
    EXAMPLE_SOURCES,
    EXAMPLES,
    REFERENCE,
    SENTENCES,
    SUMMARY,
    RunFolder,
    step_name,
    teacher_name,
)

_TIMED_STAGES = {
    "prepare": "data",
    "teacher": "teacher",
    "profile": "profile",
    "distill": "distilled",
    "search": "search",
    "verdict": "verdict",
}


class Example(Record):
    source: list[Word]
    reference: list[Word]
    translations: dict[int, list[Word]]


class Report(Record):
    """`checkpoints` are in step order, and `final_step` is where training ends or will end.

    `held_out` says where the word order was measured: on "carved" or "given" pairs, or on "dev".
    """

    run: str
    recipe: str | None
    languages: tuple[str | None, str | None]
    synthetic: bool
    teacher: str | None
    imported: bool
    held_out: str | None
    final_step: int
    checkpoints: list[Checkpoint]
    reference: Reference
    boundaries: list[Boundary]
    findings: list[Finding]
    examples: list[Example]
    trials: list[Trial]
    selected: Selected | None
    composition: Composition | None
    ingredients: list[Ingredient]
    verdict: Verdict | None
    student: Assessment | None
    seconds: dict[str, float | None]
    results: dict[str, str]


def load_report(run: str | PathLike[str]) -> Report:
    """The report of a run folder. It imports no torch, and takes no lock."""
    folder = RunFolder.open(Path(run))
    info, search, profiles = folder.info, folder.search, folder.profiles
    settings, reference = stored_settings(info.settings), folder.reference or Reference()
    summary, has_models = folder.result("data") / SUMMARY, info.kind != "translations"
    stages, boundaries = find_stages(profiles)
    profiles = [p.model_copy(update={"stage": n}) for p, n in zip(profiles, stages, strict=True)]
    return Report(
        run=str(run),
        recipe=info.recipe if has_models else None,
        languages=(settings.corpus.source, settings.corpus.target),
        synthetic=bool(settings.corpus.synthetic_pairs),
        teacher=settings.teacher.arch if has_models else None,
        imported=info.kind == "imported",
        held_out=read_json(summary).get("held_out", "carved") if summary.exists() else None,
        final_step=folder.final_step,
        checkpoints=profiles,
        reference=reference,
        boundaries=boundaries,
        findings=check_findings(Curves(profiles, reference, _late_frs_change(folder, profiles))),
        examples=_examples(folder.result("profile"), profiles) if profiles else [],
        trials=search.trials if search else [],
        selected=search.selected if search else None,
        composition=search.composition if search else None,
        ingredients=find_ingredients(search.trials) if search else [],
        verdict=folder.verdict,
        student=folder.assessment,
        seconds=_seconds(folder),
        results=_results(folder, search) if search and folder.published_is_current else {},
    )


def _late_frs_change(
    folder: RunFolder, profiles: list[Checkpoint]
) -> tuple[float | None, Interval | None]:
    late = [folder.result("profile") / step_name(p.step) for p in profiles if p.stage == 3]
    if len(late) < 2:
        return None, None
    return paired_change(
        read_json(late[0] / SENTENCES)["frs"], read_json(late[-1] / SENTENCES)["frs"]
    )


def _examples(folder: Path, profiles: list[Checkpoint]) -> list[Example]:
    by_step = {p.step: read_json(folder / step_name(p.step) / EXAMPLES) for p in profiles}
    references = read_json(folder / REFERENCE / EXAMPLES)
    return [
        Example(
            source=source,
            reference=references[i],
            translations={step: translations[i] for step, translations in by_step.items()},
        )
        for i, source in enumerate(read_json(folder / REFERENCE / EXAMPLE_SOURCES))
    ]


def _seconds(folder: RunFolder) -> dict[str, float | None]:
    info, saved = folder.info, list(folder.checkpoints.values())
    stages = {name: info.seconds.get(info.stages[stage]) for name, stage in _TIMED_STAGES.items()}
    models = {"teacher_updates": saved[-1] if saved else None, "student_updates": folder.student}
    updates = {
        name: read_json(path / DESCRIPTION)["seconds"] if path else None
        for name, path in models.items()
    }
    return updates | stages


def _results(folder: RunFolder, search: Search) -> dict[str, str]:
    published = folder.published
    paths = {
        "source": published / f"train.{folder.info.settings['corpus']['source']}",
        "target": published / f"train.{folder.info.settings['corpus']['target']}",
        "student": published / "student",
        "teacher": folder.result("teacher") / teacher_name(search.one_model),
    }
    return {name: str(path) for name, path in paths.items() if path.exists()}
