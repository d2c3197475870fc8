"""Translation of a long text in shards, each of which is kept once it is done."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from teachsel.engines.hardware import Hardware
from teachsel.engines.translator import Beam, Translator, distinct_lines
from teachsel.errors import TeachselError
from teachsel.store.files import read_json, write_json

_SHARD_LINES = 10_000


@dataclass(frozen=True)
class ShardedTranslation:
    model: Path
    lines: Sequence[str]
    folder: Path
    shard_lines: int = _SHARD_LINES

    @cached_property
    def shards(self) -> dict[Path, list[str]]:
        # By length, so that the sentences of a batch finish together.
        distinct = sorted(distinct_lines(self.lines), key=len, reverse=True)
        starts = range(0, len(distinct), self.shard_lines)
        return {
            self.folder / f"shard-{number:05}.json": distinct[start : start + self.shard_lines]
            for number, start in enumerate(starts)
        }

    def jobs(self, beam: Beam, hardware: Hardware) -> list[Callable[[], None]]:
        return [
            partial(_translate_shard, self.model, lines, path, beam, hardware)
            for path, lines in self.shards.items()
        ]

    def merge(self) -> tuple[list[str], int]:
        """One translation for each line, and how many distinct ones hit the length limit."""
        translations: dict[str, str] = {}
        cut = 0
        for path, lines in self.shards.items():
            shard = read_json(path) if path.exists() else {"translations": []}
            if len(shard["translations"]) != len(lines):
                raise TeachselError(f"{path} is missing or incomplete. Delete it and run again.")
            translations |= zip(lines, shard["translations"], strict=True)
            cut += shard["cut"]
        return [translations[line] if line.strip() else "" for line in self.lines], cut


def _translate_shard(
    model: Path, lines: list[str], path: Path, beam: Beam, hardware: Hardware
) -> None:
    if not path.exists():
        best = [found[0] for found in Translator.load(model, hardware).n_best(lines, beam, 1)]
        cut = sum(translation.cut for translation in best)
        write_json(path, {"translations": [translation.text for translation in best], "cut": cut})
