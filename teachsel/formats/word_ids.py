"""Number the words of a text, for the models that work on arrays."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat

import numpy as np

from teachsel.formats.token_arrays import Sentences, offsets_of

Text = Sequence[Sequence[str]]


@contextmanager
def pausing_garbage_collection() -> Iterator[None]:
    """Lists of words hold no cycles, and scanning millions of them doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class WordIds:
    def __init__(self, text: Text) -> None:
        self.words = list(dict.fromkeys(chain.from_iterable(text)))
        self._ids = {word: i for i, word in enumerate(self.words)}

    def encode(self, text: Text) -> Sentences:
        """An unknown word is -1."""
        ids = np.fromiter(map(self._ids.get, chain.from_iterable(text), repeat(-1)), np.int32)
        return Sentences(ids, offsets_of(np.fromiter(map(len, text), np.int64)))
