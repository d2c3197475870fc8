"""Translate text with a model folder, or with a run's student."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from teachsel import events
from teachsel.engines import reranking
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.translator import Beam, Translation, Translator, warn_of_unknown_tokens
from teachsel.errors import TeachselError
from teachsel.formats.segmented import join
from teachsel.formats.text import StrPath
from teachsel.pipeline.locating import checkpoint, student_folder
from teachsel.settings.merging import build_settings, flatten
from teachsel.settings.schema import Decoding, Student
from teachsel.store.run_folder import RunFolder, is_run


class TranslateOptions(TypedDict, total=False):
    """`beam` is a teacher's beam or a student's length beam. `rerank` is a teacher or its run."""

    beam: int | None
    passes: int | None
    rerank: StrPath | None
    exact: bool
    device: str | None


def translate(
    model: StrPath, lines: Sequence[str], **options: Unpack[TranslateOptions]
) -> list[str]:
    """One translation for each line."""
    return [found[0].text for found in translate_n_best(model, lines, 1, **options)]


def translate_n_best(
    model: StrPath, lines: Sequence[str], count: int, **options: Unpack[TranslateOptions]
) -> list[list[Translation]]:
    """Up to `count` scored translations for each line, best first."""
    return LoadedModel(model, **options).n_best(lines, count)


class LoadedModel:
    """A model folder or a run's student, loaded once for many calls."""

    def __init__(
        self, model: StrPath, *, beam: int | None = None, passes: int | None = None,
        rerank: StrPath | None = None, exact: bool = False, device: str | None = None,
    ) -> None:  # fmt: skip
        folder = student_folder(Path(model))
        blueprint = _with_decoding(Blueprint.load(folder), beam, passes)
        settings = blueprint.settings
        hardware = Hardware.choose(device or "auto", "float32" if exact else "auto")
        self._translator = Translator.load(folder, hardware, blueprint)
        self._size, self._exact, self._teacher = beam, exact, None
        self._usual_size = (
            settings.length_beam if isinstance(settings, Student) else Decoding().beam
        )
        if isinstance(settings, Student) and settings.rerank and is_run(Path(model)):
            rerank = rerank or model
        if rerank:
            self._teacher = Translator.load(_final_teacher(Path(rerank)), hardware)
            if (
                blueprint.is_teacher
                or self._usual_size == 1
                or not self._teacher.blueprint.is_teacher
            ):
                raise TeachselError(
                    "--rerank takes a teacher, for a student with a --beam above 1."
                )

    def translate(self, lines: Sequence[str]) -> list[str]:
        return [found[0].text for found in self.n_best(lines, 1)]

    def n_best(self, lines: Sequence[str], count: int) -> list[list[Translation]]:
        if isinstance(lines, str):
            raise TypeError("lines must be a list of sentences, not one string")
        translator, size = self._translator, self._size
        size = max(count, self._usual_size) if size is None else size
        if not 1 <= count <= size:
            raise TeachselError(
                f"A beam of {size} cannot give {count} translation(s). Raise --beam."
            )
        # Pruning would leave gaps in an n-best list.
        prune = Decoding().prune if count == 1 and not self._exact else 0
        warn_of_unknown_tokens(lines, translator.vocabularies)
        beam = Beam(size, exact=self._exact, prune=prune)
        found = translator.n_best(lines, beam, size if self._teacher else count)
        if self._teacher:
            found = [x[:count] for x in reranking.rerank(self._teacher, translator, lines, found)]
        if cut := [number for number, each in enumerate(found, 1) if each[0].cut]:
            events.warn(
                f"{len(cut)} translation(s) hit the length limit, the first on line {cut[0]}."
            )
        if marker := translator.vocabularies.target_marker:
            found = [[replace(x, text=join([x.text], marker)[0]) for x in each] for each in found]
        return found


def _with_decoding(blueprint: Blueprint, beam: int | None, passes: int | None) -> Blueprint:
    if blueprint.is_teacher:
        if passes is not None:
            raise TeachselError("--passes is for a cmlm student, and this model is a teacher.")
        return blueprint
    asked = {"length_beam": beam, "passes": passes}
    values = blueprint.settings.model_dump() | {k: v for k, v in asked.items() if v is not None}
    values["rerank"] &= values["length_beam"] > 1
    settings = build_settings(flatten({"student": values}) | {"data.max_length": 1})
    return replace(blueprint, settings=settings.student)


def _final_teacher(path: Path) -> Path:
    return checkpoint(RunFolder.open(path)) if is_run(path) else student_folder(path)
