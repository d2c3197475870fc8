"""The prepared corpus: how it is built from the user's text, and read back."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from teachsel.corpus.reading import ParallelText
from teachsel.corpus.splitting import carve, length_fault, unusable_pairs
from teachsel.corpus.vocabulary import Vocabularies
from teachsel.errors import TeachselError
from teachsel.formats.segmented import join
from teachsel.formats.text import read_written_lines, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.settings.schema import Data
from teachsel.store.files import read_json, write_json

DROPPED = "dropped.tsv"


@dataclass(frozen=True)
class Dataset:
    """The parts are "train", "dev", "test" and "held-out"; the sides are "source" and "target"."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        return read_json(self.folder / "summary.json")

    @cached_property
    def vocabularies(self) -> Vocabularies:
        return Vocabularies.load(self.folder)

    def lines(self, part: str, side: str) -> list[str]:
        return read_written_lines(self.folder / f"{part}.{side}")

    def joined(self, part: str, side: str) -> list[str]:
        """The lines without the user's own subword marks, as they are scored."""
        words = self.vocabularies
        marker = words.source_marker if side == "source" else words.target_marker
        return join(self.lines(part, side), marker)

    def tokens(self, side: str) -> Sentences:
        return Sentences.load(self.folder / f"train.{side}")


def build_dataset(texts: dict[str, ParallelText], settings: Data, folder: Path) -> None:
    corpus = texts["train"]
    dropped = unusable_pairs(texts)
    usable = (i for i in range(len(corpus)) if i not in dropped)
    missing = [part for part in ("dev", "test") if part not in texts]
    parts = carve(corpus.source, usable, missing, settings)
    _require_pairs(corpus, parts, dropped)

    vocabularies = Vocabularies.learn(*_pairs(corpus, parts["train"]), settings)
    source = vocabularies.encode_source(corpus.source)
    target = vocabularies.encode_target(corpus.target)
    for i, lengths in enumerate(zip(source.lengths.tolist(), target.lengths.tolist(), strict=True)):
        if i not in dropped and (fault := length_fault(*lengths, settings)):
            dropped[i] = fault
    parts = {part: [i for i in indices if i not in dropped] for part, indices in parts.items()}
    _require_pairs(corpus, parts, dropped)

    pairs = {part: (text.source, text.target) for part, text in texts.items()}
    pairs |= {part: _pairs(corpus, indices) for part, indices in parts.items()}
    for part, (sources, targets) in pairs.items():
        write_lines(folder / f"{part}.source", sources)
        write_lines(folder / f"{part}.target", targets)
    kept = np.array(parts["train"])
    source, target = source.take(kept), target.take(kept)
    source.save(folder / "train.source")
    target.save(folder / "train.target")
    vocabularies.save(folder)
    rows = (f"{corpus.first_line + i}\t{reason}" for i, reason in sorted(dropped.items()))
    write_lines(folder / DROPPED, ["line\treason", *rows])
    summary = {
        "pairs": {part: len(sources) for part, (sources, _) in pairs.items()},
        "carved": missing,
        "dropped": Counter(dropped.values()),
        "tokens": {"source": len(source.tokens), "target": len(target.tokens)},
        "vocabulary": {"source": vocabularies.source.size, "target": vocabularies.target.size},
    }
    write_json(folder / "summary.json", summary)


def _pairs(corpus: ParallelText, indices: list[int]) -> tuple[list[str], list[str]]:
    return [corpus.source[i] for i in indices], [corpus.target[i] for i in indices]


def _require_pairs(
    corpus: ParallelText, parts: dict[str, list[int]], dropped: dict[int, str]
) -> None:
    for part in reversed(parts):
        if not parts[part]:
            reasons = [f"{count} ({why})" for why, count in Counter(dropped.values()).items()]
            raise TeachselError(
                f"{corpus.name}: of {len(corpus)} pairs, none is left for the {part} set. Dropped: "
                f"{', '.join(reasons) or 'none'}. Give a corpus with more distinct sentences."
            )
