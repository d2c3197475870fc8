"""One teacher's translations of a text, as a corpus in the run."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from teachsel import events
from teachsel.corpus.vocabularies import SIDES
from teachsel.engines.model_folder import WEIGHTS
from teachsel.engines.shards import ShardedText
from teachsel.formats.line_file import LineFile
from teachsel.formats.segmented import join
from teachsel.formats.text import in_blocks, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.locating import checkpoint, teacher_model
from teachsel.store.files import building, file_hash, staging_path, write_json, writing
from teachsel.store.run_folder import MANIFEST

_MOST_BLEU_LOST_TO_PRUNING = 0.2


def ensure_distilled(
    experiment: Experiment, folders: dict[Path, list[int]], sources: Sequence[str]
) -> None:
    """Fill each folder from one teacher: a checkpoint, or the average of several."""
    models = {folder: teacher_model(experiment.run, steps) for folder, steps in folders.items()}
    checks = {folder: _check_pruning(experiment, model) for folder, model in models.items()}
    first = next(iter(folders))
    scratch = first.with_name(f".sources-{first.name}")
    with writing(scratch) as staging:
        write_lines(staging, sources)
    text, engine, jobs = ShardedText(scratch), experiment.decoding_engine, []
    for folder, model in models.items():
        beam = replace(experiment.beam, prune=checks[folder]["prune"])
        jobs += text.jobs(staging_path(folder), engine, model, beam)
    experiment.workers.run("distillation shards", jobs)
    for folder, steps in folders.items():
        with building(folder) as staging:
            targets, cut = text.merge(staging)
            shares = dict.fromkeys(steps, 1 / len(steps))
            write_corpus(experiment, staging, text, targets, cut, shares, checks[folder])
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


def write_corpus(
    experiment: Experiment, folder: Path, text: ShardedText, targets: LineFile, cut: int,
    shares: dict[int, float], decoding: dict[str, Any],
) -> None:  # fmt: skip
    """train.source and train.target, as text and as tokens, and the manifest."""
    if cut:
        steps = ", ".join(map(str, shares))
        events.warn(f"Step {steps}: {cut:,} translations did not end before the length limit.")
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
            {
                "step": step,
                "sha256": file_hash(checkpoint(experiment.run, step) / WEIGHTS),
                "share": share,
            }
            for step, share in shares.items()
        ],
        "engine": experiment.settings.engine,
        "decoding": experiment.settings.decoding.model_dump() | decoding,
        "precision": experiment.decoding_hardware.precision,
        "lines": len(targets),
        "decoded": text.distinct,
        "reached_length_limit": cut,
    }
    write_json(folder / MANIFEST, manifest)
