"""Build the prepared corpus from the user's text, a block of lines at a time."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from teachsel import events
from teachsel.corpus.cleaning import Cleaning
from teachsel.corpus.reading import ParallelText
from teachsel.corpus.sources import Inputs
from teachsel.corpus.splitting import carve, identities
from teachsel.corpus.vocabularies import SIDES, Side, Vocabularies
from teachsel.errors import TeachselError
from teachsel.formats.text import in_blocks, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.settings.schema import Data
from teachsel.store.files import write_json
from teachsel.store.run_folder import SUMMARY

DROPPED = "dropped.tsv"


def build_dataset(inputs: Inputs, settings: Data, folder: Path, carving: bool = True) -> None:
    """Without `carving`, a teacher has seen the whole corpus, so no part of it can judge."""
    corpus, given = Cleaning(inputs.train), dict(inputs.evaluation)
    if "held-out" in given:
        given["held-out"] = _unseen(given["held-out"], corpus)
    _drop_evaluated(corpus, given, by_target=False)
    missing = [part for part in ("dev", "test", "held-out") if part not in given and carving]
    carved = carve(corpus.sources, np.flatnonzero(corpus.kept), missing, settings)
    remaining = np.ones(len(corpus.text), bool)
    for indices in carved.values():
        remaining[indices] = False
    _require_pairs(corpus, carved, remaining)

    extras = [Cleaning(text) for text in inputs.extra]
    for extra in extras:
        carved_texts = {part: corpus.text.take(indices) for part, indices in carved.items()}
        _drop_evaluated(extra, given | carved_texts, by_target=True)
    words = inputs.vocabularies or _learn(corpus, remaining, extras, settings)
    encoded = [
        _encode(each, words, settings, folder, n) for n, each in enumerate([corpus, *extras])
    ]
    carved = {part: indices[corpus.kept[indices]] for part, indices in carved.items()}
    _require_pairs(corpus, carved, remaining)

    parts = {part: [text] for part, text in given.items()}
    parts |= {part: [corpus.text.take(indices)] for part, indices in carved.items()}
    kept = [np.flatnonzero(mask) for mask in (corpus.kept & remaining, *(x.kept for x in extras))]
    parts["train"] = [x.text.take(rows) for x, rows in zip([corpus, *extras], kept, strict=True)]
    held_out = "given" if "held-out" in given else "carved" if carving else "dev"
    parts = {"train": [], "dev": [], "test": [], "held-out": parts["dev"]} | parts
    for i, side in enumerate(SIDES):
        for part, texts in parts.items():
            lines = chain.from_iterable(getattr(text, side) for text in texts)
            write_lines(folder / f"{part}.{side}", lines)
        selections = zip(encoded, kept, strict=True)
        blocks = (block for pair, rows in selections for block in pair[i].in_blocks(rows))
        Sentences.write(folder / f"train.{side}", blocks)
    for scratch in folder.glob("unfiltered-*"):
        scratch.unlink()
    words.save(folder)
    summary = {
        "pairs": {part: sum(map(len, texts)) for part, texts in parts.items()},
        "extra_pairs": sum(map(len, kept[1:])),
        "carved": [part for part in missing if part != "held-out"],
        "held_out": held_out,
        "dropped": sum((each.counts() for each in (corpus, *extras)), Counter()),
        "tokens": {x: len(Sentences.load(folder / f"train.{x}").tokens) for x in SIDES},
        "vocabulary": {side: words.of(side).size for side in SIDES},
    }
    write_json(folder / SUMMARY, summary)


def _unseen(text: ParallelText, corpus: Cleaning) -> ParallelText:
    unseen = text.take(~np.isin(identities(text.source), corpus.sources))
    if not len(unseen):
        raise TeachselError(f"Every source in {text.name} is in the training corpus. Give others.")
    if len(unseen) < len(text):
        seen = len(text) - len(unseen)
        events.warn(f"{text.name}: {seen:,} pairs are left out, as their source is trained on.")
    return unseen


def _drop_evaluated(corpus: Cleaning, parts: dict[str, ParallelText], by_target: bool) -> None:
    """A back-translated pair gives a reference away through its target."""
    for part, text in reversed(parts.items()):
        corpus.drop(np.isin(corpus.sources, identities(text.source)), f"source is in {part}")
        if by_target:
            corpus.drop(np.isin(corpus.targets, identities(text.target)), f"target is in {part}")


def _learn(
    corpus: Cleaning, remaining: np.ndarray, extras: list[Cleaning], settings: Data
) -> Vocabularies:
    texts = [corpus.text.take(corpus.kept & remaining), *(x.text.take(x.kept) for x in extras)]
    return Vocabularies.learn([x.source for x in texts], [x.target for x in texts], settings)


def _encode(
    corpus: Cleaning, words: Vocabularies, settings: Data, folder: Path, number: int
) -> list[Sentences]:
    """Every pair's tokens. This finishes the cleaning, which goes by their number."""

    def blocks(side: Side) -> Iterator[Sentences]:
        return (words.encode(side, lines) for lines in in_blocks(getattr(corpus.text, side)))

    sides = [Sentences.write(folder / f"unfiltered-{number}.{x}", blocks(x)) for x in SIDES]
    corpus.drop_by_length(sides[0].lengths, sides[1].lengths, settings)
    rows = (f"{line}\t{reason}" for line, reason in corpus.dropped())
    name = f"extra-{number}.{DROPPED}" if number else DROPPED
    write_lines(folder / name, chain(["line\treason"], rows))
    return sides


def _require_pairs(corpus: Cleaning, carved: dict[str, np.ndarray], remaining: np.ndarray) -> None:
    sizes = {part: len(indices) for part, indices in carved.items()}
    for part, size in reversed((sizes | {"train": (corpus.kept & remaining).sum()}).items()):
        if not size:
            reasons = ", ".join(f"{count} ({why})" for why, count in corpus.counts().items())
            raise TeachselError(
                f"{corpus.text.name}: of {len(corpus.text)} pairs, none is left for the {part} "
                f"set. Dropped: {reasons or 'none'}. Give a corpus with more distinct sentences."
            )
