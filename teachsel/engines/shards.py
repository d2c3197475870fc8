"""Translation of a long text in shards, each of which is kept once it is done."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from teachsel.engines.engine import Engine
from teachsel.engines.jobs import Job
from teachsel.engines.translator import Beam
from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile, fingerprints, first_occurrences
from teachsel.formats.text import lines_digest
from teachsel.store.files import read_json, write_json

_SHARD_LINES = 10_000


@dataclass(frozen=True)
class ShardedText:
    """The distinct lines of a file that `write_lines` wrote, in shards of similar length."""

    path: Path
    shard_lines: int = _SHARD_LINES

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

    def jobs(self, folder: Path, engine: Engine, model: Path, beam: Beam) -> list[Job]:
        return [
            Job(shard, partial(_translate, engine, model, beam, self.path, x.starts, x.ends, shard))
            for shard, x in self._shards(folder)
        ]

    def merge(self, folder: Path) -> tuple[LineFile, int]:
        """One translation for each line, and how many distinct ones hit the length limit."""
        cuts = []

        def translations() -> Iterator[str]:
            for path, lines in self._shards(folder):
                shard = read_json(path) if path.exists() else {}
                texts = shard.get("translations", [])
                # The first release kept no checksum.
                expected = lines_digest([*lines, *texts])
                if len(texts) != len(lines) or shard.get("sha256", expected) != expected:
                    raise TeachselError(f"{path} is missing or damaged. Delete it and run again.")
                cuts.append(shard["cut"])
                yield from texts
            yield ""

        return LineFile.of(translations())[self._order[1]], sum(cuts)

    def _shards(self, folder: Path) -> Iterator[tuple[Path, LineFile]]:
        for number, start in enumerate(range(0, self.distinct, self.shard_lines)):
            indices = self._order[0][start : start + self.shard_lines]
            yield folder / f"shard-{number:05}.json", self.lines[indices]


def _translate(
    engine: Engine, model: Path, beam: Beam, text: Path, starts: np.ndarray, ends: np.ndarray,
    shard: Path,
) -> None:  # fmt: skip
    lines = list(LineFile.open(text, starts, ends))
    best = [found[0] for found in engine.translator(model).n_best(lines, beam, 1)]
    texts, cut = [one.text for one in best], sum(one.cut for one in best)
    write_json(shard, {"translations": texts, "cut": cut, "sha256": lines_digest(lines + texts)})
