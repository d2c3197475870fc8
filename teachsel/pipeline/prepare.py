"""Open a run for work, preparing its corpus first if that is still to do."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.corpus.preparation import DROPPED, build_dataset
from teachsel.corpus.sources import Inputs, load_inputs
from teachsel.engines.hardware import Hardware
from teachsel.errors import TeachselError
from teachsel.formats.text import StrPath
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import TEACHER
from teachsel.pipeline.preflight import check_evaluation, check_extras
from teachsel.pipeline.request import Changes, Options, changed_values, requested_settings
from teachsel.pipeline.run_info import input_digests, precision_of, updated_run
from teachsel.settings.merging import changed, keeping_old_defaults, stored_settings
from teachsel.settings.recipes import choose_recipe
from teachsel.settings.schema import Settings
from teachsel.store.files import building
from teachsel.store.run_folder import (
    RunFolder,
    check_usable,
    is_run,
    locked,
)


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

    settings = requested_settings(corpus, recipe, options)
    languages = f"{settings.corpus.source}-{settings.corpus.target}"
    path = Path(out or Path("runs", Path(recipe).stem if recipe and not corpus else languages))
    check_usable(path, "corpus")
    name, settings, inputs = read_request(corpus, options, path)
    with configured(path, name, settings, settings.device, inputs, dry) as experiment:
        yield experiment


def read_request(
    corpus: StrPath | None, options: Options, run: Path
) -> tuple[str, Settings, Inputs]:
    """The recipe's name, the settings and the corpus. Without a recipe, the corpus chooses one."""
    recipe = options.get("recipe")
    settings = requested_settings(corpus, recipe, options)
    check_extras(settings)
    gpu = Hardware.choose(settings.device).is_gpu
    inputs = load_inputs(settings.corpus)
    if not recipe:
        recipe = choose_recipe(len(inputs.train), gpu)
        where = "a GPU" if gpu else "a CPU"
        events.note(f"Recipe {recipe}, chosen for {len(inputs.train):,} pairs on {where}.")
    settings = requested_settings(corpus, recipe, options)
    if is_run(run):
        stored = stored_settings(RunFolder.open(run).info.settings)
        settings = keeping_old_defaults(settings, stored)
    return str(recipe), settings, inputs


@contextmanager
def open_run(path: StrPath, changes: Changes, dry: bool = False) -> Iterator[Experiment]:
    info = RunFolder.open(Path(path)).info
    check_usable(Path(path), "corpus", "imported")
    before = stored_settings(info.settings)
    settings = changed(before, changed_values(changes))
    if info.kind == "imported" and settings.teacher != before.teacher:
        raise TeachselError(f"The teacher of {path} is imported, so its settings cannot change.")
    check_extras(settings)
    same_data = (settings.corpus, settings.data) == (before.corpus, before.data)
    inputs = None if same_data else load_inputs(settings.corpus)
    # A device that is named now serves this command only.
    device, settings = settings.device, settings.model_copy(update={"device": before.device})
    teacher = info.inputs.get(TEACHER)
    with configured(Path(path), info.recipe, settings, device, inputs, dry, teacher) as experiment:
        yield experiment


@contextmanager
def configured(
    path: Path, recipe: str, settings: Settings, device: str, inputs: Inputs | None,
    dry: bool = False, imported_teacher: str | None = None,
) -> Iterator[Experiment]:  # fmt: skip
    """Without `inputs`, the corpus is as before. A dry run leaves `path` as it is."""
    with tempfile.TemporaryDirectory() if dry else locked(path) as scratch:
        before = RunFolder.open(path) if is_run(path) else None
        hardware = Hardware.choose(device, precision_of(settings, before))
        digests = input_digests(settings, before, inputs)
        digests |= {TEACHER: imported_teacher} if imported_teacher else {}
        # Workers on other machines start in other folders.
        place = path.absolute() if settings.workers.backend == "slurm" else path
        run = updated_run(place, before, recipe, settings, hardware.precision, digests)
        if not run.result("data").exists():
            run.path = Path(scratch or place)
            _prepare_data(run, settings, inputs or _same_inputs(run, settings), first=not before)
        experiment = Experiment(run, settings, hardware)
        check_evaluation(experiment)
        if not dry:
            run.save()
        yield experiment


def _same_inputs(run: RunFolder, settings: Settings) -> Inputs:
    inputs = load_inputs(settings.corpus)
    if not inputs.digests().items() <= run.info.inputs.items():
        raise TeachselError(
            f"The corpus of {run.path} has changed. Name it again to go on with it."
        )
    return inputs


def _prepare_data(run: RunFolder, settings: Settings, inputs: Inputs, first: bool) -> None:
    if inputs.vocabularies and settings.data.lowercase:
        raise TeachselError("A data-bin keeps its dictionaries, so data.lowercase cannot apply.")
    if first:
        # Marks the folder as a run before anything else is written there.
        run.save()
    with run.timing("data"), building(run.result("data")) as staging:
        build_dataset(inputs, settings.data, staging, carving=run.info.kind != "imported")


def describe_data(experiment: Experiment, kept: bool = True) -> None:
    summary, settings = experiment.data.summary, experiment.settings
    remarks = dict.fromkeys(summary["carved"], " (carved out)")
    if extra := summary.get("extra_pairs"):
        remarks["train"] = f" ({extra:,} of them added)"
    if summary.get("held_out") == "dev":
        remarks["held-out"] = " (the dev set)"
    parts = [f"{count:,} {part}{remarks.get(part, '')}" for part, count in summary["pairs"].items()]
    kind = "Synthetic pairs" if settings.corpus.synthetic_pairs else "Pairs"
    events.note(f"{kind}: {', '.join(parts)}.")
    if summary["dropped"]:
        reasons = ", ".join(f"{count:,} {why}" for why, count in summary["dropped"].items())
        listed = f"; listed in {experiment.data.folder / DROPPED}" if kept else "."
        events.note(f"Dropped: {reasons}{listed}")
    words = experiment.data.vocabularies
    sizes = f"{words.source.size:,} source and {words.target.size:,} target tokens"
    events.note(f"Vocabulary: {f'{words.target.size:,} tokens, joint' if words.joint else sizes}.")
