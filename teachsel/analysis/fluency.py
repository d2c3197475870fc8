"""How much a text looks like the training targets to n-gram language models."""

from typing import Any

from teachsel.formats.token_arrays import Sentences
from teachsel.smt.ngrams import NgramModels

ORDERS = (2, 3, 4, 5)


class Fluency:
    def __init__(self, training: Sentences) -> None:
        self.models = NgramModels(training.tokens, training.offsets, max(ORDERS))

    @property
    def fallback_orders(self) -> list[int]:
        return [order for order in ORDERS if self.models.fell_back(order)]

    def measure(self, text: Sentences) -> dict[str, Any]:
        """log10 probability per token, counting each sentence's end as a token."""
        count = len(text.tokens) + len(text)
        totals = {n: self.models.score(text.tokens, text.offsets, n).sum() for n in ORDERS}
        return {"lm": {str(order): float(total / count) for order, total in totals.items()}}
