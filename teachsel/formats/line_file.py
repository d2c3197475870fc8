"""Lines that stay on disk, so that a text costs memory only for where its lines start."""

import hashlib
import mmap
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np

from teachsel.formats.text import decode_lines, encode_lines, in_blocks, read_chunks

_BLOCK_LINES = 20_000
_SCAN_BYTES = 1 << 22


@dataclass(frozen=True, eq=False)
class LineFile(Sequence[str]):
    """Line i is `content[starts[i]:ends[i]]`. A slice or a selection copies no text."""

    content: mmap.mmap | bytes
    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def read(cls, path: Path | None) -> Self:
        """A user's file, checked and cleaned."""
        return cls._spooled(read_chunks(path))

    @classmethod
    def of(cls, lines: Iterable[str]) -> Self:
        return cls._spooled(map(encode_lines, in_blocks(lines)))

    @classmethod
    def open(cls, path: Path, *spans: np.ndarray) -> Self:
        """Exactly what `write_lines` wrote; or of that, the lines with these starts and ends."""
        with path.open("rb") as file:
            return cls(_map(file), *spans) if spans else cls._mapped(file)

    @classmethod
    def _spooled(cls, chunks: Iterable[bytes]) -> Self:
        with tempfile.TemporaryFile() as file:
            file.writelines(chunks)
            file.seek(0)
            return cls._mapped(file)

    @classmethod
    def _mapped(cls, file: BinaryIO) -> Self:
        breaks, size = [np.array([-1])], 0
        while chunk := file.read(_SCAN_BYTES):
            breaks.append(np.flatnonzero(np.frombuffer(chunk, np.uint8) == ord("\n")) + size)
            size += len(chunk)
        places = np.concatenate(breaks)
        return cls(_map(file) if size else b"", places[:-1] + 1, places[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        """A line for a number; a `LineFile` for a slice, a mask or an array of numbers."""
        if isinstance(index, int | np.integer):
            return self.content[self.starts[index] : self.ends[index]].decode()
        return replace(self, starts=self.starts[index], ends=self.ends[index])

    def __iter__(self) -> Iterator[str]:
        content = self.content
        for first in range(0, len(self), _BLOCK_LINES):
            starts, ends = (x[first : first + _BLOCK_LINES] for x in (self.starts, self.ends))
            if np.array_equal(starts[1:], ends[:-1] + 1):
                yield from decode_lines(content[starts[0] : ends[-1] + 1])
            else:
                spans = zip(starts.tolist(), ends.tolist(), strict=True)
                yield from [content[start:end].decode() for start, end in spans]
            if isinstance(content, mmap.mmap) and sys.platform != "win32":
                # Pages that were read would count as this process's memory.
                content.madvise(mmap.MADV_DONTNEED)


def _map(file: BinaryIO) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def fingerprints(lines: Iterable[str]) -> np.ndarray:
    """128 bits for each line, which stand in for it where lines are compared."""
    digests = (hashlib.blake2s(line.encode(), digest_size=16).digest() for line in lines)
    return np.fromiter(digests, "S16")


def first_occurrences(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each distinct value first occurs, in order, and each value's number among those."""
    _, firsts, numbers = np.unique(values, return_index=True, return_inverse=True)
    return np.sort(firsts), np.argsort(np.argsort(firsts))[numbers]
