"""Fluency by the user's own KenLM models."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from teachsel import events
from teachsel.analysis.fluency import ORDERS
from teachsel.errors import TeachselError
from teachsel.extras import require_extra
from teachsel.formats.word_ids import Text
from teachsel.smt.arpa import arpa_word
from teachsel.store.files import file_hash

_MOST_UNKNOWN_SHARE = 0.2


class KenLM:
    def __init__(self, path: Path) -> None:
        require_extra("kenlm", "--lm")
        import kenlm

        config = kenlm.Config()
        config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
        path.open("rb").close()
        try:
            self.model = kenlm.Model(os.fsencode(path), config)
        except (OSError, UnicodeError) as error:
            reason = ascii(str(error).partition("threw")[2][:200])
            raise TeachselError(f"{path} is not an ARPA or KenLM binary model: {reason}") from None
        self.order: int = self.model.order

    def score(self, words: Sequence[str]) -> float:
        """log10 probability, the end included."""
        return sum(each[0] for each in self.model.full_scores(" ".join(map(arpa_word, words))))

    def unknown_share(self, text: Text) -> float:
        unknown = [word not in self.model for words in text for word in words]
        return sum(unknown) / max(len(unknown), 1)


def language_model_digest(paths: Sequence[str]) -> str:
    """Loads each model, so that one that cannot be loaded stops a run at its start."""
    orders = [KenLM(Path(path)).order for path in paths]
    if len(set(orders)) < len(orders):
        raise TeachselError("Two of the language models have the same order. Give one of each.")
    return " ".join(file_hash(Path(path)) for path in paths)


class OwnFluency:
    """A model's file does not say how its text was split, so the best-known splitting is taken."""

    def __init__(self, paths: Sequence[str], references: dict[str, Text]) -> None:
        """`references` holds the same text, split into "words" and ever finer units."""
        self.models = [KenLM(Path(path)) for path in paths]
        # The finest come first, and win a tie: a model of words would not know the pieces.
        kinds = [
            x for x in reversed(references) if x == "words" or references[x] != references["words"]
        ]
        unknown = {
            (units, lowercase): self.models[0].unknown_share(_cased(references[units], lowercase))
            for lowercase in (False, True)
            for units in kinds
        }
        self.units, self.lowercase = min(unknown, key=unknown.__getitem__)
        if (share := unknown[self.units, self.lowercase]) > _MOST_UNKNOWN_SHARE:
            events.warn(f"{paths[0]} does not know {share:.0%} of the references' {self.units}.")

    @property
    def description(self) -> str:
        return f"lowercased {self.units}" if self.lowercase else self.units

    def measure(self, splittings: dict[str, Text]) -> dict[str, Any]:
        """Per token, as the built-in models' scores are."""
        text = _cased(splittings[self.units], self.lowercase)
        count = sum(map(len, text)) + len(text)
        scores = {model.order: sum(map(model.score, text)) / count for model in self.models}
        return {"lm": {str(n): scores.get(n) for n in sorted({*ORDERS, *scores})}}


def _cased(text: Text, lowercase: bool) -> Text:
    return [[word.lower() for word in words] for words in text] if lowercase else text
