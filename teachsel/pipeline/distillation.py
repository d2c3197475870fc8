"""Checkpoints' translations of the training sources, or of any text, as corpora in the run."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from teachsel import events
from teachsel.engines.model_folder import WEIGHTS
from teachsel.engines.shards import ShardedTranslation
from teachsel.engines.workers import run_jobs
from teachsel.formats.text import lines_digest, write_lines
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.teacher import checkpoint
from teachsel.store.files import building, file_hash, make_key, staging_path, write_json
from teachsel.store.run_folder import MANIFEST, step_name


def ensure_distilled(
    experiment: Experiment, steps: Sequence[int], sources: list[str] | None = None
) -> list[Path]:
    """A folder for each step, holding train.source and train.target as text and as tokens."""
    run, hardware = experiment.run, experiment.decoding_hardware
    sources = experiment.data.lines("train", "source") if sources is None else sources
    digest = lines_digest(sources)
    inputs = run.info.stages["teacher"], asdict(experiment.beam), hardware.precision, digest
    folders = {
        step: run.path / "distilled" / make_key(step_name(step), 1, *inputs) for step in steps
    }
    missing = {
        step: ShardedTranslation(checkpoint(experiment, step), sources, staging_path(folder))
        for step, folder in folders.items()
        if not folder.exists()
    }
    if missing:
        with run.timing("distilled"):
            jobs = [
                job for each in missing.values() for job in each.jobs(experiment.beam, hardware)
            ]
            run_jobs("distillation shards", jobs, hardware)
            for step, translation in missing.items():
                with building(folders[step]) as staging:
                    _write(experiment, step, translation, staging)
    return [folders[step] for step in steps]


def _write(
    experiment: Experiment, step: int, translation: ShardedTranslation, folder: Path
) -> None:
    targets, cut = translation.merge()
    if cut:
        events.warn(f"Step {step}: {cut:,} translations did not end before the length limit.")
    words = experiment.data.vocabularies
    write_lines(folder / "train.source", words.cased(translation.lines))
    write_lines(folder / "train.target", targets)
    words.encode_source(translation.lines).save(folder / "train.source")
    words.encode_target(targets).save(folder / "train.target")
    manifest = {
        "languages": experiment.languages,
        "synthetic": bool(experiment.settings.corpus.synthetic_pairs),
        "teachers": [{"step": step, "sha256": file_hash(translation.model / WEIGHTS)}],
        "decoding": experiment.settings.decoding.model_dump(),
        "precision": experiment.decoding_hardware.precision,
        "lines": len(targets),
        "decoded": sum(map(len, translation.shards.values())),
        "reached_length_limit": cut,
    }
    write_json(folder / MANIFEST, manifest)
