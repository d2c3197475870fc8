"""Translation of a long text in shards, each of which is kept once it is done."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np

from teachsel.engines.engine import Engine
from teachsel.engines.jobs import Job
from teachsel.engines.translator import Beam
from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile, fingerprints, first_occurrences
from teachsel.formats.text import lines_digest
from teachsel.store.files import read_json, write_json

SHARD_LINES = 10_000


@dataclass(frozen=True)
class Shard:
    """Some lines of a file, in a form that can be sent to a worker."""

    name: str
    path: Path
    starts: np.ndarray
    ends: np.ndarray

    @property
    def lines(self) -> list[str]:
        return list(LineFile.open(self.path, self.starts, self.ends))


@dataclass(frozen=True)
class ShardedText:
    """The distinct lines of a file that `write_lines` wrote, in shards of similar length."""

    path: Path
    shard_lines: int = SHARD_LINES

    @cached_property
    def lines(self) -> LineFile:
        return LineFile.open(self.path)

    @cached_property
    def _order(self) -> tuple[np.ndarray, np.ndarray]:
        """The lines to decode, longest first; and each line's place among them, or -1 if blank."""
        firsts, numbers = first_occurrences(fingerprints(self.lines))
        lengths = np.fromiter((len(x) if x.strip() else 0 for x in self.lines[firsts]), np.int64)
        order = np.argsort(-lengths, kind="stable")
        places = np.where(lengths > 0, np.argsort(order), -1)
        return firsts[order[: np.count_nonzero(lengths)]], places[numbers]

    @property
    def distinct(self) -> int:
        return len(self._order[0])

    @property
    def shards(self) -> Iterator[Shard]:
        for number, start in enumerate(range(0, self.distinct, self.shard_lines)):
            lines = self.lines[self._order[0][start : start + self.shard_lines]]
            yield Shard(f"shard-{number:05}", self.path, lines.starts, lines.ends)

    def in_line_order(self, translations: Iterable[str]) -> LineFile:
        """From the shards' translations, one after another, to one for each line."""
        return LineFile.of(chain(translations, [""]))[self._order[1]]

    def jobs(self, folder: Path, engine: Engine, model: Path, beam: Beam) -> list[Job]:
        return [
            Job(_file(folder, shard), partial(_translate, engine, model, beam, shard, folder))
            for shard in self.shards
        ]

    def merge(self, folder: Path) -> tuple[LineFile, int]:
        """One translation for each line, and how many distinct ones hit the length limit."""
        cuts = []

        def translations() -> Iterator[str]:
            for shard in self.shards:
                path, lines = _file(folder, shard), shard.lines
                stored = read_json(path) if path.exists() else {}
                texts = stored.get("translations", [])
                # The first release kept no checksum.
                expected = lines_digest(lines + texts)
                if len(texts) != len(lines) or stored.get("sha256", expected) != expected:
                    raise TeachselError(f"{path} is missing or damaged. Delete it and run again.")
                cuts.append(stored["cut"])
                yield from texts

        return self.in_line_order(translations()), sum(cuts)


def _file(folder: Path, shard: Shard) -> Path:
    return folder / f"{shard.name}.json"


def _translate(engine: Engine, model: Path, beam: Beam, shard: Shard, folder: Path) -> None:
    lines = shard.lines
    best = [found[0] for found in engine.translator(model).n_best(lines, beam, 1)]
    texts, cut = [one.text for one in best], sum(one.cut for one in best)
    stored = {"translations": texts, "cut": cut, "sha256": lines_digest(lines + texts)}
    write_json(_file(folder, shard), stored)
