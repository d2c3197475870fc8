"""Translate text with a model folder, or with a run's student."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from teachsel import events
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import DESCRIPTION, Blueprint
from teachsel.engines.translator import Beam, Translation, Translator, warn_of_unknown_tokens
from teachsel.errors import TeachselError
from teachsel.formats.segmented import join
from teachsel.pipeline.request import StrPath
from teachsel.settings.schema import Decoding, Student
from teachsel.store.run_folder import RunFolder, is_run


def translate(
    model: StrPath,
    lines: Sequence[str],
    *,
    beam: int | None = None,
    exact: bool = False,
    device: str | None = None,
) -> list[str]:
    """One translation for each line. `beam` is a teacher's beam or a student's length beam."""
    found = translate_n_best(model, lines, 1, beam=beam, exact=exact, device=device)
    return [translations[0].text for translations in found]


def translate_n_best(
    model: StrPath,
    lines: Sequence[str],
    count: int,
    *,
    beam: int | None = None,
    exact: bool = False,
    device: str | None = None,
) -> list[list[Translation]]:
    """Up to `count` scored translations for each line, best first."""
    if isinstance(lines, str):
        raise TypeError("lines must be a list of sentences, not one string")
    folder = _model_folder(Path(model))
    settings = Blueprint.load(folder).settings
    if beam is None:
        beam = max(
            count, settings.length_beam if isinstance(settings, Student) else Decoding().beam
        )
    if not 1 <= count <= beam:
        raise TeachselError(f"A beam of {beam} cannot give {count} translation(s). Raise --beam.")
    hardware = Hardware.choose(device or "auto", "float32" if exact else "auto")
    translator = Translator.load(folder, hardware)
    warn_of_unknown_tokens(lines, translator.vocabularies)
    found = translator.n_best(lines, Beam(beam, exact=exact), count)
    cut = [number for number, translations in enumerate(found, 1) if translations[0].cut]
    if cut:
        events.warn(f"{len(cut)} translation(s) hit the length limit, the first on line {cut[0]}.")
    marker = translator.vocabularies.target_marker
    return [[replace(one, text=join([one.text], marker)[0]) for one in each] for each in found]


def _model_folder(path: Path) -> Path:
    if is_run(path):
        student = RunFolder.open(path).student
        if student is None:
            raise TeachselError(
                f"{path} has no student for its settings. Run: teachsel train student {path}"
            )
        return student
    if not (path / DESCRIPTION).is_file():
        raise TeachselError(f"{path} is neither a model folder nor a run. Check the path.")
    return path
