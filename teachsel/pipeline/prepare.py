"""Open a run for work, preparing its corpus first if that is still to do."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.analysis.tokenizers import bleu_metric
from teachsel.corpus.dataset import DROPPED, build_dataset
from teachsel.corpus.reading import ParallelText
from teachsel.corpus.sources import load_texts
from teachsel.engines.hardware import Hardware
from teachsel.engines.translator import check_lengths
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import stage_keys
from teachsel.pipeline.request import Changes, Options, StrPath, changed_values, requested_settings
from teachsel.pipeline.tensorboard import require_tensorboard
from teachsel.settings.merging import build_settings, flatten, values_of
from teachsel.settings.recipes import choose_recipe
from teachsel.settings.schema import Settings
from teachsel.store.files import building
from teachsel.store.run_folder import (
    RunFolder,
    RunInfo,
    check_usable,
    installed_versions,
    is_run,
    locked,
)

Texts = dict[str, ParallelText]


def prepare(corpus: StrPath | None = None, **options: Unpack[Options]) -> Path:
    """Check, clean, split and segment a corpus, store the settings, and return the run folder."""
    with start_run(corpus, options) as experiment:
        describe_data(experiment)
        return experiment.run.path


@contextmanager
def start_run(corpus: StrPath | None, options: Options, dry: bool = False) -> Iterator[Experiment]:
    """Given a run folder and no corpus or recipe, go on with the settings stored there."""
    out, recipe = options.get("out"), options.get("recipe")
    if corpus and is_run(Path(corpus)) and not out:
        corpus, out = None, corpus
    if out and is_run(Path(out)) and not (corpus or recipe):
        with open_run(out, options, dry) as experiment:
            yield experiment
        return

    name = str(recipe) if recipe else None
    settings = requested_settings(corpus, name, options)
    languages = f"{settings.corpus.source}-{settings.corpus.target}"
    path = Path(out or Path("runs", Path(name).stem if name and not corpus else languages))
    check_usable(path, "corpus")
    gpu = Hardware.choose(settings.device).is_gpu
    texts = load_texts(settings.corpus)
    if not name:
        name = choose_recipe(len(texts["train"]), gpu)
        settings = requested_settings(corpus, name, options)
        where = "a GPU" if gpu else "a CPU"
        events.note(f"Recipe {name}, chosen for {len(texts['train']):,} pairs on {where}.")
    with _configured(path, name, settings, settings.device, texts, dry) as experiment:
        yield experiment


@contextmanager
def open_run(path: StrPath, changes: Changes, dry: bool = False) -> Iterator[Experiment]:
    info = RunFolder.open(Path(path)).info
    check_usable(Path(path), "corpus")
    before = build_settings(flatten(info.settings))
    settings = build_settings(values_of(before) | changed_values(changes))
    same_data = (settings.corpus, settings.data) == (before.corpus, before.data)
    texts = None if same_data else load_texts(settings.corpus)
    # A device that is named now serves this command only.
    device, settings = settings.device, settings.model_copy(update={"device": before.device})
    with _configured(Path(path), info.recipe, settings, device, texts, dry) as experiment:
        yield experiment


@contextmanager
def _configured(
    path: Path, recipe: str, settings: Settings, device: str, texts: Texts | None, dry: bool
) -> Iterator[Experiment]:
    """A dry run leaves `path` as it is."""
    with tempfile.TemporaryDirectory() if dry else locked(path) as scratch:
        before = RunFolder.open(path) if is_run(path) else None
        hardware = Hardware.choose(device, _precision(settings, before))
        run = _updated(path, before, recipe, settings, hardware.precision, texts)
        if not run.result("data").exists():
            run.path = Path(scratch or path)
            _prepare_data(run, settings, texts or load_texts(settings.corpus), first=not before)
        experiment = Experiment(run, settings, hardware)
        _check_evaluation(experiment)
        if not dry:
            run.save()
        yield experiment


def _precision(settings: Settings, before: RunFolder | None) -> str:
    """Once a teacher exists, "auto" keeps its meaning, so the run can move to other hardware."""
    if before and before.checkpoints and before.info.settings["precision"] == settings.precision:
        return before.info.precision
    return settings.precision


def _updated(
    path: Path,
    before: RunFolder | None,
    recipe: str,
    settings: Settings,
    precision: str,
    texts: Texts | None,
) -> RunFolder:
    inputs = before.info.inputs if before else {}
    if texts:
        inputs = {part: text.digest() for part, text in texts.items()}
    info = RunInfo(
        recipe=recipe,
        precision=precision,
        settings=settings.model_dump(mode="json"),
        inputs=inputs,
        versions=installed_versions(),
        stages=stage_keys(settings, inputs, precision),
    )
    if before:
        _name_changes(before.info, info)
        info.seconds = before.info.seconds
        if before.student and info.stages["search"] == before.info.stages["search"]:
            info.stages["students"] = before.student.name
    return RunFolder(path, info)


def _name_changes(before: RunInfo, after: RunInfo) -> None:
    old, new = (values_of(build_settings(flatten(info.settings))) for info in (before, after))
    changes = [
        f"{name} {old.get(name)} -> {new[name]}" for name in new if old.get(name) != new[name]
    ]
    changes += [
        f"the {part} text"
        for part, digest in after.inputs.items()
        if before.inputs.get(part) != digest
    ]
    redone = [stage for stage, key in after.stages.items() if before.stages.get(stage) != key]
    if redone:
        events.warn(
            f"Changed since the last command: {'; '.join(changes)}. This gives new results for: "
            f"{', '.join(redone)}. The earlier ones are kept."
        )


def _prepare_data(run: RunFolder, settings: Settings, texts: Texts, first: bool) -> None:
    if first:
        # Marks the folder as a run before anything else is written there.
        run.save()
    with run.timing("data"), building(run.result("data")) as staging:
        build_dataset(texts, settings.data, staging)


def _check_evaluation(experiment: Experiment) -> None:
    """What would stop the profiling or the scoring must stop the run before it trains."""
    if experiment.settings.tensorboard:
        require_tensorboard()
    for tokenizer in experiment.tokenizers:
        bleu_metric(tokenizer)
    for part in ("dev", "test"):
        sources = experiment.data.lines(part, "source")
        check_lengths(sources, experiment.data.vocabularies, f"The {part} set")


def describe_data(experiment: Experiment, kept: bool = True) -> None:
    summary, settings = experiment.data.summary, experiment.settings
    parts = [
        f"{count:,} {part}{' (carved out)' if part in summary['carved'] else ''}"
        for part, count in summary["pairs"].items()
    ]
    kind = "Synthetic pairs" if settings.corpus.synthetic_pairs else "Pairs"
    events.note(f"{kind}: {', '.join(parts)}.")
    if summary["dropped"]:
        reasons = ", ".join(f"{count:,} {why}" for why, count in summary["dropped"].items())
        listed = f"; listed in {experiment.data.folder / DROPPED}" if kept else "."
        events.note(f"Dropped: {reasons}{listed}")
    words = experiment.data.vocabularies
    sizes = f"{words.source.size:,} source and {words.target.size:,} target tokens"
    events.note(f"Vocabulary: {f'{words.target.size:,} tokens, joint' if words.joint else sizes}.")
