"""Both sides' vocabularies, and how text reaches them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from teachsel.corpus.segmenters import BpeCodes, Pieces, Segmenter
from teachsel.corpus.vocabulary import Dictionary, Subwords, TokenList, Vocabulary
from teachsel.errors import TeachselError
from teachsel.formats.segmented import Marker, find_marker
from teachsel.formats.token_arrays import Sentences
from teachsel.settings.schema import Data
from teachsel.store.files import read_json, write_json

Side = Literal["source", "target"]
SIDES: tuple[Side, Side] = ("source", "target")


@dataclass(frozen=True)
class Vocabularies:
    """A side that came segmented has a marker, and may have the segmenter that made it so."""

    source: Vocabulary
    target: Vocabulary
    lowercase: bool
    source_marker: Marker | None
    target_marker: Marker | None
    segmenters: tuple[Segmenter, Segmenter] | None = None

    @property
    def joint(self) -> bool:
        return self.source is self.target

    @property
    def digests(self) -> list[str]:
        return [self.source.digest, self.target.digest]

    def of(self, side: Side) -> Vocabulary:
        return self.source if side == "source" else self.target

    def marker(self, side: Side) -> Marker | None:
        return self.source_marker if side == "source" else self.target_marker

    def prepared(self, side: Side, lines: Sequence[str]) -> Sequence[str]:
        """The text as the models read it."""
        lines = [line.lower() for line in lines] if self.lowercase else lines
        return self.segmenters[SIDES.index(side)].segment(lines) if self.segmenters else lines

    def encode(self, side: Side, lines: Sequence[str]) -> Sentences:
        return self.of(side).encode(self.prepared(side, lines))

    @classmethod
    def learn(
        cls, sources: list[Sequence[str]], targets: list[Sequence[str]], settings: Data
    ) -> Self:
        """From one or more corpora, the first of which shows how the text is segmented."""
        markers = find_marker(sources[0]), find_marker(targets[0])
        if settings.subwords not in ("auto", "none") and any(markers):
            raise TeachselError("The corpus is already segmented. Leave data.subwords at auto.")

        def learn_from(texts: list[Sequence[str]], marker: Marker | None) -> Vocabulary:
            lines: Iterable[str] = chain.from_iterable(texts)
            lines = map(str.lower, lines) if settings.lowercase else lines
            if marker or settings.subwords == "none":
                return TokenList.learn(lines)
            algorithm = "bpe" if settings.subwords == "auto" else settings.subwords
            return Subwords.learn(lines, sum(map(len, texts)), settings.vocabulary_size, algorithm)

        if settings.joint_vocabulary and bool(markers[0]) == bool(markers[1]):
            both = learn_from(sources + targets, markers[0])
            return cls(both, both, settings.lowercase, *markers)
        sides = learn_from(sources, markers[0]), learn_from(targets, markers[1])
        return cls(*sides, settings.lowercase, *markers)

    def tokenizer_files(self) -> dict[str, bytes]:
        """What another toolkit needs to split text as this does."""
        parts: Sequence[Segmenter | Vocabulary] = self.segmenters or (self.source, self.target)
        return {
            f"{side}{part.suffix}": part.content
            for side, part in zip(SIDES, parts, strict=True)
            if not isinstance(part, TokenList)
        }

    def save(self, folder: Path) -> None:
        description: dict[str, Any] = {"lowercase": self.lowercase}
        for side in SIDES:
            stem = f"vocabulary.{'joint' if self.joint else side}"
            description[side] = _save(self.of(side), folder, stem) | {"marker": self.marker(side)}
        for side, segmenter in zip(SIDES, self.segmenters or (), strict=False):
            description[side]["segmenter"] = _save(segmenter, folder, f"segmenter.{side}")
        write_json(folder / "vocabulary.json", description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_json(folder / "vocabulary.json")
        source, target = (description[side] for side in SIDES)
        kinds = Subwords, TokenList, Dictionary
        first = _load(folder, source, kinds)
        second = first if source["file"] == target["file"] else _load(folder, target, kinds)
        segmenters = tuple(
            _load(folder, side["segmenter"], (BpeCodes, Pieces))
            for side in (source, target)
            if "segmenter" in side
        )
        markers = source["marker"], target["marker"]
        return cls(first, second, description["lowercase"], *markers, segmenters or None)


def _save(part: Vocabulary | Segmenter, folder: Path, stem: str) -> dict[str, Any]:
    (folder / f"{stem}{part.suffix}").write_bytes(part.content)
    return {"file": f"{stem}{part.suffix}", "sha256": hashlib.sha256(part.content).hexdigest()}


def _load(folder: Path, entry: dict[str, str], kinds: Sequence[Any]) -> Any:
    path = folder / entry["file"]
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != entry["sha256"]:
        raise TeachselError(f"{path} is not the vocabulary that was saved here. Restore it.")
    return next(kind for kind in kinds if kind.suffix == path.suffix)(content)
