"""A corpus in the run folder, prepared or distilled: its text and its tokens."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from teachsel.corpus.vocabularies import SIDES, Side, Vocabularies
from teachsel.formats.line_file import LineFile
from teachsel.formats.segmented import join
from teachsel.formats.token_arrays import Sentences
from teachsel.store.files import checked, read_json
from teachsel.store.run_folder import SUMMARY

Pairs = tuple[Sentences, Sentences]


@dataclass(frozen=True)
class Dataset:
    """The parts are "train", "dev", "test" and "held-out". A distilled corpus has the first."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_json(self.folder / SUMMARY)

    @cached_property
    def vocabularies(self) -> Vocabularies:
        return Vocabularies.load(self.folder)

    def text(self, part: str, side: Side) -> LineFile:
        return LineFile.open(checked(self.folder / f"{part}.{side}"))

    def lines(self, part: str, side: Side) -> list[str]:
        return list(self.text(part, side))

    def joined(self, part: str, side: Side) -> list[str]:
        """The lines without the user's own subword marks, as they are scored."""
        return join(self.text(part, side), self.vocabularies.marker(side))

    def tokens(self, side: Side) -> Sentences:
        for path in self.folder.glob(f"train.{side}.*.npy"):
            checked(path)
        return Sentences.load(self.folder / f"train.{side}")

    def pairs(self, part: str = "train") -> Pairs:
        if part == "train":
            return self.tokens("source"), self.tokens("target")
        source, target = (self.vocabularies.encode(x, self.lines(part, x)) for x in SIDES)
        return source, target
