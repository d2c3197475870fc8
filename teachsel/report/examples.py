"""Example sentences as runs of words that share a chunk."""

from itertools import groupby

from teachsel.report.value import Example
from teachsel.report.wording import printable
from teachsel.store.records import Word

_MOST_WORDS = 24
Phrase = tuple[str, int | None]


def _phrases(words: list[Word]) -> list[Phrase]:
    shown = words if len(words) <= _MOST_WORDS else [*words[:_MOST_WORDS], ("…", None)]
    runs = groupby(shown, key=lambda word: word[1])
    return [(printable(" ".join(word for word, _ in run)), chunk) for chunk, run in runs]


def example_rows(example: Example) -> list[tuple[str, list[Phrase]]]:
    """Labelled rows: the source, each step at which the translation changes, the reference."""
    changes = [next(run) for _, run in groupby(example.translations.items(), key=lambda x: x[1])]
    rows = [("source", example.source), *changes, ("reference", example.reference)]
    return [(str(label), _phrases(words)) for label, words in rows]
