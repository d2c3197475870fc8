"""Checkpoints' translations of the training sources, or of any text, as corpora in the run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from teachsel import events
from teachsel.corpus.vocabularies import SIDES
from teachsel.engines.model_folder import WEIGHTS
from teachsel.engines.shards import ShardedText
from teachsel.formats.segmented import join
from teachsel.formats.text import in_blocks, lines_digest, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import engine_inputs
from teachsel.pipeline.locating import checkpoint
from teachsel.store.files import building, file_hash, make_key, staging_path, write_json, writing
from teachsel.store.run_folder import MANIFEST, step_name

_MOST_BLEU_LOST_TO_PRUNING = 0.2


def ensure_distilled(
    experiment: Experiment, steps: Sequence[int], sources: Sequence[str] | None = None
) -> list[Path]:
    """A folder for each step, holding train.source and train.target as text and as tokens."""
    sources = experiment.data.text("train", "source") if sources is None else sources
    inputs = _key_inputs(experiment, lines_digest(sources))
    home = experiment.run.path / "distilled"
    folders = {step: home / make_key(step_name(step), 1, *inputs) for step in steps}
    if missing := {step: folder for step, folder in folders.items() if not folder.exists()}:
        with experiment.run.timing("distilled"):
            _distil(experiment, missing, sources, home / f".{make_key('sources', 1, inputs)}")
    return [folders[step] for step in steps]


def _key_inputs(experiment: Experiment, sources: str) -> list[Any]:
    beam, precision = experiment.beam, experiment.decoding_hardware.precision
    search: dict[str, Any] = {
        "size": beam.size,
        "length_penalty": beam.length_penalty,
        "exact": beam.exact,
    }
    if experiment.pruning:
        # The dev set decides whether pruning is allowed.
        search |= {"prune": experiment.pruning, "data": experiment.data.folder.name}
    teacher = experiment.run.info.stages["teacher"]
    return [
        teacher,
        search,
        precision,
        sources,
        *engine_inputs(experiment.settings, "generate_flags"),
    ]


def _distil(
    experiment: Experiment, folders: dict[int, Path], sources: Sequence[str], scratch: Path
) -> None:
    models = {step: checkpoint(experiment.run, step) for step in folders}
    checks = {step: _check_pruning(experiment, model) for step, model in models.items()}
    with writing(scratch) as staging:
        write_lines(staging, sources)
    text, engine, jobs = ShardedText(scratch), experiment.decoding_engine, []
    for step, folder in folders.items():
        beam = replace(experiment.beam, prune=checks[step]["prune"])
        jobs += text.jobs(staging_path(folder), engine, models[step], beam)
    experiment.workers.run("distillation shards", jobs)
    for step, folder in folders.items():
        with building(folder) as staging:
            _write(experiment, step, text, staging, checks[step])
    scratch.unlink()


def _check_pruning(experiment: Experiment, model: Path) -> dict[str, float]:
    """The pruning that this checkpoint is decoded with, and the evidence for it."""
    if not experiment.pruning:
        return {"prune": 0}
    translator, scorer = experiment.decoding_engine.translator(model), experiment.scorer("dev")
    dev, marker = experiment.data.lines("dev", "source"), translator.vocabularies.target_marker
    full, pruned = (
        scorer.bleu(
            join(translator.translate(dev, replace(experiment.beam, prune=x)), marker)
        ).score
        for x in (0, experiment.pruning)
    )
    allowed = pruned >= full - _MOST_BLEU_LOST_TO_PRUNING
    if not allowed:
        events.note(f"Pruning would cost {model.name} {full - pruned:.2f} dev BLEU, so it is off.")
    return {
        "prune": experiment.pruning * allowed,
        "dev_bleu_full": full,
        "dev_bleu_pruned": pruned,
    }


def _write(
    experiment: Experiment, step: int, text: ShardedText, folder: Path, pruning: dict[str, float]
) -> None:
    targets, cut = text.merge(folder)
    if cut:
        events.warn(f"Step {step}: {cut:,} translations did not end before the length limit.")
    words = experiment.data.vocabularies
    sources = (words.prepared("source", block) for block in in_blocks(text.lines))
    write_lines(folder / "train.source", chain.from_iterable(sources))
    write_lines(folder / "train.target", targets)
    for side, lines in zip(SIDES, (text.lines, targets), strict=True):
        Sentences.write(folder / f"train.{side}", (words.encode(side, x) for x in in_blocks(lines)))
    manifest = {
        "languages": experiment.languages,
        "synthetic": bool(experiment.settings.corpus.synthetic_pairs),
        "teachers": [
            {"step": step, "sha256": file_hash(checkpoint(experiment.run, step) / WEIGHTS)}
        ],
        "engine": experiment.settings.engine,
        "decoding": experiment.settings.decoding.model_dump() | pruning,
        "precision": experiment.decoding_hardware.precision,
        "lines": len(targets),
        "decoded": text.distinct,
        "reached_length_limit": cut,
    }
    write_json(folder / MANIFEST, manifest)
