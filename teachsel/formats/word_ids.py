"""Number the words of a text, for the models that work on arrays."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, count, repeat
from pathlib import Path
from typing import Self

import numpy as np

from teachsel.formats.text import read_chunks
from teachsel.formats.token_arrays import Sentences, offsets_of

Text = Sequence[Sequence[str]]
_NO_WORD, _LINE_END = -2, -1


class WordIds:
    """Words are numbered as they first appear."""

    def __init__(self, text: Text) -> None:
        self.words = list(dict.fromkeys(chain.from_iterable(text)))
        self._ids = {word: i for i, word in enumerate(self.words)}

    def encode(self, text: Text) -> Sentences:
        """An unknown word is -1."""
        ids = np.fromiter(map(self._ids.get, chain.from_iterable(text), repeat(-1)), np.int32)
        return Sentences(ids, offsets_of(np.fromiter(map(len, text), np.int64)))

    @classmethod
    def read(cls, path: Path) -> tuple[Self, Sentences]:
        """A file's words, between spaces and tabs, without ever holding its text."""
        ids = defaultdict(count().__next__, {b"": _NO_WORD, b"\n": _LINE_END})
        parts = [Sentences.from_lists([])]
        for chunk in read_chunks(path):
            words = chunk.replace(b"\t", b" ").replace(b"\n", b" \n ").split(b" ")
            found = np.fromiter(map(ids.__getitem__, words), np.int32, len(words))
            ends = np.cumsum(found >= 0)[found == _LINE_END]
            parts.append(Sentences(found[found >= 0], np.append(0, ends)))
        return cls([[word.decode() for word in ids if ids[word] >= 0]]), Sentences.concatenate(
            parts
        )
