"""Bring fairseq checkpoints in: one as a model folder, or a folder of them as a run."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from teachsel import events
from teachsel.corpus.binarized import is_data_bin, read_vocabularies
from teachsel.corpus.vocabularies import Vocabularies
from teachsel.engines.fairseq.checkpoint import Checkpoint
from teachsel.engines.fairseq.weights import SOURCE
from teachsel.errors import TeachselError
from teachsel.formats.data_bin import languages_of, read_dictionary
from teachsel.formats.text import StrPath
from teachsel.formats.token_arrays import SPECIAL_TOKENS
from teachsel.pipeline.exporting import exporting
from teachsel.pipeline.prepare import configured, describe_data, read_request
from teachsel.pipeline.request import Options, requested_settings
from teachsel.settings.merging import changed, flatten
from teachsel.store.files import building, file_hash, make_key
from teachsel.store.run_folder import check_usable, step_name

_NUMBERED = re.compile(r"checkpoint[\d_]+\.pt")


def import_fairseq(checkpoints: StrPath, data: StrPath, **options: Unpack[Options]) -> Path:
    """Import a file or a folder of them, with the data-bin they were trained on, as `out`.

    One file needs only the data-bin's two dictionaries. Nothing in a file is ever run.
    """
    path, out = Path(checkpoints), options.get("out")
    if not out:
        raise TeachselError("Say where the import goes, with -o.")
    if not is_data_bin(Path(data)):
        raise TeachselError(f"{data} is not a data-bin folder: it has no dict.LANGUAGE.txt.")
    found = _read_folder(path) if path.is_dir() else [Checkpoint.read(path)]
    options = _with_languages(found[-1], Path(data), options)
    if path.is_dir():
        _import_run(found, Path(data), Path(out), options)
    else:
        _import_model(found[0], Path(data), Path(out), options)
    return Path(out)


def _read_folder(folder: Path) -> list[Checkpoint]:
    """One checkpoint for each step, in order. The best, the last and averages repeat a step."""
    by_step: dict[int, Checkpoint] = {}
    for path in sorted(folder.glob("*.pt"), key=_preference):
        # Only the shapes stay in memory, as there may be a hundred files.
        checkpoint = Checkpoint.read(path)
        checkpoint = replace(
            checkpoint, weights={k: x.to("meta") for k, x in checkpoint.weights.items()}
        )
        first = by_step.setdefault(checkpoint.step, checkpoint)
        if first is not checkpoint:
            events.note(f"Skipping {path.name}: {first.path.name} is step {first.step} too.")
    if not by_step:
        raise TeachselError(f"{folder} holds no .pt file. Give fairseq's --save-dir.")
    return [by_step[step] for step in sorted(by_step)]


def _preference(path: Path) -> tuple[bool, bool, str]:
    is_copy = path.name in ("checkpoint_last.pt", "checkpoint_best.pt")
    return not _NUMBERED.fullmatch(path.name), not is_copy, path.name


def _with_languages(checkpoint: Checkpoint, data: Path, options: Options) -> Options:
    given = options.get("source"), options.get("target")
    if checkpoint.languages and given == checkpoint.languages[::-1]:
        raise TeachselError(f"{checkpoint.path} translates {given[1]} to {given[0]}.")
    found = checkpoint.languages or languages_of(data) or _by_size(checkpoint, data) or (None, None)
    source, target = given[0] or found[0], given[1] or found[1]
    if not (source and target):
        raise TeachselError(f"{checkpoint.path} does not name its languages. Give -s and -t.")
    return {**options, "source": source, "target": target}


def _by_size(checkpoint: Checkpoint, data: Path) -> tuple[str, str] | None:
    """Two dictionaries that differ in size show the direction. For equal ones any will do."""
    found = {
        x.stem.removeprefix("dict."): read_dictionary(x) for x in sorted(data.glob("dict.*.txt"))
    }
    if len(found) != 2:
        return None
    (first, left), (second, right) = found.items()
    if len(left) == len(right):
        return (first, second) if left == right else None
    rows = len(checkpoint.weights.get(SOURCE, ()))
    return (second, first) if rows == len(SPECIAL_TOKENS) + len(right) else (first, second)


def _import_model(checkpoint: Checkpoint, data: Path, out: Path, options: Options) -> None:
    if out.resolve() in (checkpoint.path.resolve().parent, data.resolve()):
        raise TeachselError(f"{out} holds what is being imported. Give a new or empty folder.")
    words = read_vocabularies(data, requested_settings(data, None, options).corpus)
    with exporting(out) as staging:
        _save(checkpoint, words, staging)


def _import_run(checkpoints: list[Checkpoint], data: Path, out: Path, options: Options) -> None:
    check_usable(out, "imported")
    recipe, settings, inputs = read_request(data, options, out)
    words, final = inputs.vocabularies, checkpoints[-1]
    assert words
    blueprint = Checkpoint.read(final.path).convert(words)[0]
    if not blueprint.is_teacher:
        raise TeachselError(f"{final.path} is a NAT, and a run needs teachers. Import it alone.")
    if "dev" not in inputs.evaluation:
        raise TeachselError(f"{data} has no valid split. Give a dev set with --dev.")
    for checkpoint in checkpoints[:-1]:
        if _shapes(checkpoint) != _shapes(final):
            raise TeachselError(f"{checkpoint.path} and {final.path} are not of one model.")

    values = flatten({"teacher": blueprint.settings.model_dump()})
    values["teacher.checkpoints"] = [
        checkpoint.step for checkpoint in checkpoints if checkpoint.step
    ]
    values["data.max_length"] = min(settings.data.max_length, blueprint.longest_source)
    if "test" not in inputs.evaluation:
        values["verdict.seeds"] = 0
        events.note("There is no test split, so there will be no verdict. --test gives one.")
    if "held-out" not in inputs.evaluation:
        events.note(
            "The teacher has seen all its training data, so word order is measured on the dev "
            "set. --unseen gives other text for that."
        )
    digest = make_key("checkpoints", 1, [file_hash(checkpoint.path) for checkpoint in checkpoints])
    settings = changed(settings, values)
    with configured(out, recipe, settings, settings.device, inputs, False, digest) as experiment:
        describe_data(experiment)
        for done, checkpoint in enumerate(checkpoints, 1):
            folder = experiment.run.result("teacher") / step_name(checkpoint.step)
            if not folder.exists():
                with building(folder) as staging:
                    _save(Checkpoint.read(checkpoint.path), words, staging)
            events.announce(events.Progress("checkpoints", done, len(checkpoints)))


def _shapes(checkpoint: Checkpoint) -> dict[str, object]:
    return {name: tensor.shape for name, tensor in checkpoint.weights.items()}


def _save(checkpoint: Checkpoint, words: Vocabularies, folder: Path) -> None:
    blueprint, weights = checkpoint.convert(words)
    blueprint.save(folder, weights, step=checkpoint.step, seconds=checkpoint.seconds)
