"""Write a distilled corpus where the user wants it."""

from dataclasses import replace
from pathlib import Path

from teachsel.engines.translator import check_lengths, warn_of_unknown_tokens
from teachsel.errors import TeachselError
from teachsel.formats.text import read_lines
from teachsel.pipeline.distillation import ensure_distilled
from teachsel.pipeline.exporting import export_corpus, refuse_overwriting
from teachsel.pipeline.prepare import open_run
from teachsel.pipeline.request import StrPath
from teachsel.pipeline.teacher import chosen_step
from teachsel.settings.merging import build_settings, values_of
from teachsel.store.run_folder import MANIFEST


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
        sides = dict(zip(("source", "target"), files, strict=True))
        # With `--input mono.en -o mono` the source side is in place already.
        if input is not None and files[0].exists() and files[0].samefile(input):
            del sides["source"]
        refuse_overwriting(sides.values(), manifest)
        (corpus,) = ensure_distilled(experiment, [chosen_step(experiment, step)], sources)
        export_corpus(corpus, sides, manifest)
        return [*files, manifest]
