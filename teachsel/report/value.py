"""Everything that a report shows, read from a run that may still be training."""

from os import PathLike
from pathlib import Path

from teachsel.analysis.stages import find_stages
from teachsel.store.files import read_json
from teachsel.store.records import Checkpoint, Record, Selected, TextProfile, Trial, Verdict
from teachsel.store.run_folder import RunFolder, step_name

_TIMED_STAGES = {
    "prepare": "data",
    "teacher": "teacher",
    "profile": "profile",
    "distill": "distilled",
    "search": "search",
    "verdict": "verdict",
}


class Report(Record):
    """`checkpoints` are in step order, and `final_step` is where training ends or will end."""

    run: str
    recipe: str
    languages: tuple[str, str]
    synthetic: bool
    final_step: int
    checkpoints: list[Checkpoint]
    reference: TextProfile
    trials: list[Trial]
    selected: Selected | None
    verdict: Verdict | None
    seconds: dict[str, float | None]
    results: dict[str, str]


def load_report(run: str | PathLike[str]) -> Report:
    """The report of a run folder. It imports no torch, and takes no lock."""
    folder = RunFolder.open(Path(run))
    info, search, checkpoints = folder.info, folder.search, folder.profiles
    corpus = info.settings["corpus"]
    stages = find_stages([checkpoint.bleu for checkpoint in checkpoints])
    saved = list(folder.checkpoints.values())
    seconds = {"teacher_updates": read_json(saved[-1] / "model.json")["seconds"] if saved else None}
    seconds |= {name: info.seconds.get(info.stages[stage]) for name, stage in _TIMED_STAGES.items()}
    return Report(
        run=str(run),
        recipe=info.recipe,
        languages=(corpus["source"], corpus["target"]),
        synthetic=bool(corpus["synthetic_pairs"]),
        final_step=info.settings["teacher"]["steps"],
        checkpoints=[
            checkpoint.model_copy(update={"stage": stage})
            for checkpoint, stage in zip(checkpoints, stages, strict=True)
        ],
        reference=folder.reference or TextProfile(),
        trials=search.trials if search else [],
        selected=search.selected if search else None,
        verdict=folder.verdict,
        seconds=seconds,
        results=_results(folder, search.selected) if search else {},
    )


def _results(folder: RunFolder, selected: Selected) -> dict[str, str]:
    """`selected/` may still hold what earlier settings gave, and is then left out."""
    published = folder.path / "selected"
    manifest = published / "manifest.json"
    if not manifest.exists() or read_json(manifest)["search"] != folder.info.stages["search"]:
        return {}
    paths = {
        "source": published / f"train.{folder.info.settings['corpus']['source']}",
        "target": published / f"train.{folder.info.settings['corpus']['target']}",
        "student": published / "student",
        "teacher": folder.result("teacher") / step_name(selected.steps[0]),
    }
    return {name: str(path) for name, path in paths.items() if path.exists()}
