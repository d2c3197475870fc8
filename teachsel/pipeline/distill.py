"""Write a distilled corpus where the user wants it."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from teachsel.engines.translator import check_lengths, warn_of_unknown_tokens
from teachsel.errors import TeachselError
from teachsel.formats.text import read_lines
from teachsel.pipeline.distillation import MANIFEST, ensure_distilled
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.request import StrPath
from teachsel.pipeline.teacher import chosen_step
from teachsel.settings.merging import build_settings, values_of
from teachsel.store.files import file_hash, read_json, write_json, writing


def distill(
    run: StrPath,
    out: StrPath,
    *,
    step: int | None = None,
    input: StrPath | None = None,
    beam: int | None = None,
    exact: bool = False,
    device: str | None = None,
) -> list[Path]:
    """Translate the training sources, or the file `input`, to `out`.S and `out`.T.

    Returns those two files and the manifest. The run's settings stay as they are.
    """
    with open_run(run, {"device": device}) as experiment:
        values = values_of(experiment.settings)
        values["decoding.exact"] |= exact
        if beam is not None:
            values["decoding.beam"] = beam
        experiment = replace(experiment, settings=build_settings(values))
        if Path(out).is_dir():
            raise TeachselError(f"{out} is a folder. Give a prefix, such as {Path(out, 'train')}.")
        files = [Path(f"{out}.{language}") for language in experiment.languages]
        manifest = Path(f"{out}.{MANIFEST}")
        sources = None
        if input is not None:
            sources = read_lines(Path(input))
            check_lengths(sources, experiment.data.vocabularies, str(input))
            warn_of_unknown_tokens(sources, experiment.data.vocabularies)
        # With `--input mono.en -o mono` the source side is in place already.
        in_place = input is not None and files[0].exists() and files[0].samefile(input)
        _refuse_overwriting(files[in_place:], manifest)
        (corpus,) = ensure_distilled(experiment, [chosen_step(experiment, step)], sources)
        export_corpus(corpus, None if in_place else files[0], files[1], manifest)
        return [*files, manifest]


def export_corpus(
    corpus: Path, source: Path | None, target: Path, manifest: Path, **facts: Any
) -> None:
    copies = {corpus / "train.target": target} | (
        {corpus / "train.source": source} if source else {}
    )
    written = {copy.name: file_hash(original) for original, copy in copies.items()}
    for original, copy in copies.items():
        with writing(copy) as staging:
            shutil.copyfile(original, staging)
    write_json(manifest, read_json(corpus / MANIFEST) | facts | {"files": written})


def _refuse_overwriting(files: list[Path], manifest: Path) -> None:
    """Only an earlier output that nobody has edited may be replaced."""
    earlier = read_json(manifest) if manifest.exists() else {}
    ours = earlier.get("files", {}) if isinstance(earlier, dict) and "teachers" in earlier else {}
    foreign = [path for path in files if path.exists() and file_hash(path) != ours.get(path.name)]
    if foreign or (manifest.exists() and not ours):
        raise TeachselError(
            f"{[*foreign, manifest][0]} exists and is not an unchanged output of distill. "
            "Choose another prefix, or move the file away."
        )
