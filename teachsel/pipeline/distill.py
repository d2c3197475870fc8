"""Write a distilled corpus where the user wants it."""

import tempfile
from pathlib import Path

from teachsel.corpus.dataset import Dataset
from teachsel.engines.translator import check_lengths, warn_of_unknown_tokens
from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile
from teachsel.formats.text import StrPath, write_lines
from teachsel.pipeline.corpora import chosen_corpus
from teachsel.pipeline.exporting import export_files, refuse_overwriting
from teachsel.pipeline.prepare import open_run
from teachsel.store.files import read_json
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
    back_translation: bool = False,
    tag: str | None = None,
) -> list[Path]:
    """Translate the training sources, or the file `input`, to `out`.S and `out`.T.

    With `back_translation` the translations are the source side of the opposite direction, and
    each may start with `tag`. Returns the source file, the target file and the manifest.
    """
    if tag is not None and not (back_translation and len(tag.split()) == 1 and tag == tag.strip()):
        raise TeachselError("--tag takes one word, such as '<BT>', and needs --back-translation.")
    if Path(out).is_dir():
        raise TeachselError(f"{out} is a folder. Give a prefix, such as {Path(out, 'train')}.")
    with open_run(run, {"device": device}) as experiment, tempfile.TemporaryDirectory() as scratch:
        values = {"decoding.exact": exact or None, "decoding.beam": beam}
        values = {name: value for name, value in values.items() if value is not None}
        experiment = experiment.with_settings(values)
        words, sources = experiment.data.vocabularies, None
        if input is not None:
            sources = LineFile.read(Path(input))
            check_lengths(sources, experiment.teacher, str(input))
            warn_of_unknown_tokens(sources, words)
        read, written = (Path(f"{out}.{language}") for language in experiment.languages)
        manifest = Path(f"{out}.{MANIFEST}")
        # With `--input mono.en -o mono` the text that is read is in place already.
        in_place = input is not None and read.exists() and read.samefile(input)
        refuse_overwriting([written] if in_place else [read, written], manifest)

        # A pool suits a student of this direction, which a back-translation will not teach.
        corpus = chosen_corpus(experiment, step, sources, one_model=back_translation)
        copies = {} if in_place else {read: corpus / "train.source"}
        copies[written], facts = corpus / "train.target", read_json(corpus / MANIFEST)
        if tag:
            mark = f"▁{tag}" if words.target_marker == "▁" else tag
            lines, copies[written] = (
                Dataset(corpus).text("train", "target"),
                Path(scratch, "tagged"),
            )
            write_lines(copies[written], (line and f"{mark} {line}" for line in lines))
        if back_translation:
            facts |= {"languages": experiment.languages[::-1], "back_translation": True, "tag": tag}
        export_files(copies, manifest, facts)
        return [*([written, read] if back_translation else [read, written]), manifest]
