"""Find a corpus's files and read its pairs."""

import hashlib
import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from teachsel.errors import TeachselError
from teachsel.formats.line_file import LineFile
from teachsel.formats.text import OPENERS, require_pairs
from teachsel.formats.tsv import read_tsv


@dataclass(frozen=True)
class ParallelText:
    """Pair i is on line `first_line + i` of the files."""

    name: str
    source: LineFile
    target: LineFile
    first_line: int = 1

    def __len__(self) -> int:
        return len(self.source)

    def take(self, pairs: np.ndarray) -> Self:
        return replace(self, source=self.source[pairs], target=self.target[pairs])

    def digest(self) -> str:
        """The same however the text was stored."""
        digest = hashlib.sha256()
        for start in range(0, len(self), 10_000):
            block = slice(start, start + 10_000)
            digest.update(json.dumps([list(self.source[block]), list(self.target[block])]).encode())
        return digest.hexdigest()


def read_corpus(
    path: Path, source: str, target: str, columns: tuple[int, int] | None = None
) -> ParallelText:
    """`path` is a prefix of two files, or one TSV file."""
    if path.suffix[1:] in (source, target) and _find(path.with_suffix(""), source):
        raise TeachselError(f"{path} is one side of a corpus. Give {path.with_suffix('')}.")
    files = _find(path, source), _find(path, target)
    if files[0] and files[1]:
        sources, targets = LineFile.read(files[0]), LineFile.read(files[1])
        require_pairs([files[0], files[1]], [sources, targets])
        text = ParallelText(f"{files[0]} and {files[1]}", sources, targets)
    elif path.is_file():
        text = ParallelText(str(path), *read_tsv(path, source, target, columns))
    else:
        missing = f"{path}.{target if files[0] else source}"
        raise TeachselError(
            f"{missing} does not exist, plain or compressed. Give a TSV file, or a prefix such as "
            f"data/train for data/train.{source} and data/train.{target}."
        )
    if not any(s.strip() and t.strip() for s, t in zip(text.source, text.target, strict=True)):
        raise TeachselError(f"No sentence pairs in {text.name}. Check the path.")
    return text


def _find(prefix: Path, language: str) -> Path | None:
    candidates = (Path(f"{prefix}.{language}{suffix}") for suffix in ("", *OPENERS))
    return next((path for path in candidates if path.is_file()), None)
