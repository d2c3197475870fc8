"""Sentences as one flat array of token ids, which can be memory-mapped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

# fairseq's numbering, so that ids mean the same in both tools.
BOS, PAD, EOS, UNK = range(4)
SPECIAL_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")
_BLOCK_SENTENCES = 20_000


def offsets_of(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _write_header(file: BinaryIO, size: int) -> None:
    header = {"descr": "<i4", "fortran_order": False, "shape": (size,)}
    np.lib.format.write_array_header_1_0(file, header)


@dataclass(frozen=True)
class Sentences:
    """Sentence i is `tokens[offsets[i]:offsets[i + 1]]`, without boundary symbols."""

    tokens: np.ndarray
    offsets: np.ndarray

    @classmethod
    def from_lists(cls, sentences: Sequence[Sequence[int]]) -> Self:
        lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        return cls(np.fromiter(chain.from_iterable(sentences), np.int32), offsets_of(lengths))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.tokens for part in parts]), offsets_of(lengths))

    @classmethod
    def load(cls, prefix: Path) -> Self:
        return cls(*(np.load(f"{prefix}.{x}.npy", mmap_mode="r") for x in ("tokens", "offsets")))

    @classmethod
    def write(cls, prefix: Path, blocks: Iterable[Self]) -> Self:
        """Save the blocks as one text, holding one at a time."""
        lengths = [np.zeros(0, np.int64)]
        with Path(f"{prefix}.tokens.npy").open("wb") as file:
            # NumPy leaves room in a header, so that the real size can replace the 0.
            _write_header(file, 0)
            for block in blocks:
                file.write(block.tokens.astype("<i4").tobytes())
                lengths.append(block.lengths)
            offsets = offsets_of(np.concatenate(lengths))
            file.seek(0)
            _write_header(file, int(offsets[-1]))
        np.save(f"{prefix}.offsets.npy", offsets)
        return cls.load(prefix)

    def in_blocks(self, indices: np.ndarray) -> Iterator[Self]:
        starts = range(0, len(indices), _BLOCK_SENTENCES)
        return (self.take(indices[start : start + _BLOCK_SENTENCES]) for start in starts)

    def to_lists(self) -> list[list[int]]:
        tokens = self.tokens.tolist()
        return [tokens[start:end] for start, end in pairwise(self.offsets.tolist())]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.tokens[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: np.ndarray) -> Self:
        starts = self.offsets[indices]
        lengths = self.offsets[indices + 1] - starts
        offsets = offsets_of(lengths)
        positions = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
        return type(self)(self.tokens[positions], offsets)

    def followed_by(self, other: Self) -> Self:
        """Sentence i of this, then sentence i of `other`."""
        places = np.repeat(self.offsets[1:], other.lengths)
        return type(self)(
            np.insert(self.tokens, places, other.tokens), self.offsets + other.offsets
        )

    def starting_with(self, token: int) -> Self:
        return self._inserting(self.offsets[:-1], token)

    def ending_with(self, token: int) -> Self:
        return self._inserting(self.offsets[1:], token)

    def _inserting(self, places: np.ndarray, token: int) -> Self:
        offsets = self.offsets + np.arange(len(self.offsets))
        return type(self)(np.insert(self.tokens, places, token), offsets)
