"""Which of sacrebleu's tokenisers a text needs. BLEU and alignment share the choice."""

import re
from collections.abc import Callable, Sequence

from sacrebleu.metrics import BLEU

from teachsel.errors import TeachselError

_BY_LANGUAGE = {"zh": "zh", "ja": "ja-mecab", "ko": "ko-mecab"}
_TWO_LETTER_CODES = {"zho": "zh", "cmn": "zh", "jpn": "ja", "jp": "ja", "kor": "ko"}
# Japanese words average two characters, and raw Japanese has hardly any spaces.
_MOST_CHARACTERS_PER_JAPANESE_WORD = 4


def choose_tokenizer(language: str, lines: Sequence[str], requested: str = "auto") -> str:
    """By language, except that Japanese which is already split into words stays as it is."""
    if requested != "auto":
        return requested
    code = re.split("[-_]", language.lower())[0]
    name = _BY_LANGUAGE.get(_TWO_LETTER_CODES.get(code, code), "13a")
    if name == "ja-mecab":
        words = [word for line in lines[:1000] for word in line.split()]
        if sum(map(len, words)) < _MOST_CHARACTERS_PER_JAPANESE_WORD * len(words):
            return "none"
    return name


def bleu_metric(tokenizer: str, lowercase: bool = False) -> BLEU:
    try:
        return BLEU(tokenize=tokenizer, lowercase=lowercase, force=True)
    except RuntimeError:
        extra = tokenizer[:2]
        raise TeachselError(
            f"This text needs the {tokenizer} tokeniser, from teachsel's '{extra}' extra. "
            f"Install it with: pip install 'sacrebleu[{extra}]'"
        ) from None


def word_splitter(tokenizer: str) -> Callable[[Sequence[str]], list[list[str]]]:
    """Lines to the words that are aligned."""
    tokenize = bleu_metric(tokenizer).tokenizer
    return lambda lines: [tokenize(line).split() for line in lines]
