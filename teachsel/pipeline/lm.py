"""N-gram language models of a text of whitespace-separated tokens."""

from collections.abc import Sequence
from pathlib import Path

from teachsel import events
from teachsel.analysis.fluency import ORDERS
from teachsel.errors import TeachselError
from teachsel.formats.text import StrPath, split_words
from teachsel.formats.word_ids import WordIds
from teachsel.smt.arpa import arpa_lines, arpa_word
from teachsel.smt.ngrams import NgramModels
from teachsel.store.files import writing


class LanguageModels:
    """Modified Kneser-Ney models of every order up to `highest_order`, as KenLM estimates them."""

    def __init__(self, text: StrPath, highest_order: int = max(ORDERS)) -> None:
        self._ids, training = WordIds.read(Path(text))
        if not self._ids.words:
            raise TeachselError(f"{text} is empty. Check the path.")
        self.highest_order = highest_order
        self._models = NgramModels(training.tokens, training.offsets, highest_order)

    def score(self, lines: Sequence[str], orders: Sequence[int] = ORDERS) -> dict[int, list[float]]:
        """For each order, every line's log10 probability, its end included."""
        self._check(orders)
        text = self._ids.encode([split_words(line) for line in lines])
        return {n: self._models.score(text.tokens, text.offsets, n).tolist() for n in orders}

    def write_arpa(self, path: StrPath, order: int) -> None:
        self._check([order])
        path = Path(path)
        if path.is_file():
            with path.open("rb") as file:
                if file.read(64).split()[:1] not in ([], [b"\\data\\"]):
                    raise TeachselError(f"{path} exists and is not an ARPA file. Choose another.")
        if escaped := [word for word in self._ids.words if arpa_word(word) != word]:
            events.warn(f"ARPA cannot hold the word {escaped[0]!r}; it is {arpa_word(escaped[0])}.")
        with writing(path) as staging, staging.open("w", encoding="utf-8", newline="\n") as out:
            out.writelines(f"{line}\n" for line in arpa_lines(self._models, order, self._ids.words))

    def _check(self, orders: Sequence[int]) -> None:
        if not all(1 <= order <= self.highest_order for order in orders):
            raise TeachselError(f"These models have the orders 1 to {self.highest_order}.")
        if fell_back := [str(order) for order in orders if self._models.fell_back(order)]:
            events.warn(
                f"Order {', '.join(fell_back)}: the text is too small or too repetitive to "
                "estimate every discount, so 0.5, 1 and 1.5 stand in."
            )
