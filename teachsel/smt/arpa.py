"""Write an n-gram model in the ARPA format."""

import re
from collections.abc import Iterator, Sequence

from teachsel.smt.ngrams import SYMBOLS, NgramModels

_SEPARATORS = re.compile(r"[\r\f\v]")


def arpa_word(word: str) -> str:
    """ARPA cannot hold a literal `<s>` or a control character, so these gain a backslash."""
    return f"\\{word}" if word in SYMBOLS else _SEPARATORS.sub(lambda m: repr(m[0])[1:-1], word)


def arpa_lines(models: NgramModels, order: int, words: Sequence[str]) -> Iterator[str]:
    """`words[t]` is the text of token t."""
    names = [*SYMBOLS, *(arpa_word(words[token]) for token in models.tokens)]
    sections = [models.entries(n, order) for n in range(1, order + 1)]
    yield "\\data\\"
    yield from (f"ngram {n}={len(section[0])}" for n, section in enumerate(sections, 1))
    ngrams = names
    for n, (contexts, last_words, scores, backoffs) in enumerate(sections, 1):
        if n > 1:
            pairs = zip(contexts.tolist(), last_words.tolist(), strict=True)
            ngrams = [f"{ngrams[context]} {names[word]}" for context, word in pairs]
        yield from ("", f"\\{n}-grams:")
        if backoffs is None:
            yield from map("{:.7g}\t{}".format, scores.tolist(), ngrams)
        else:
            yield from map("{:.7g}\t{}\t{:.7g}".format, scores.tolist(), ngrams, backoffs.tolist())
    yield from ("", "\\end\\")
