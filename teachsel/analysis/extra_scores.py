"""Scores that papers report beside signed BLEU. Their names keep them from being taken for it."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from sacrebleu.metrics import TER

from teachsel.analysis.quality import Scorer

_HYPHEN = re.compile(r"(\S)-(\S)")
Lines = Sequence[str]


def _ter(scorer: Scorer, hypotheses: Lines, language: str) -> float:
    unspaced = scorer.tokenizer in ("zh", "ja-mecab")
    metric = TER(normalized=unspaced, asian_support=unspaced)
    return metric.corpus_score(hypotheses, [scorer.references]).score


def _tokenised_bleu(scorer: Scorer, hypotheses: Lines, language: str, compounds: bool) -> float:
    """Moses tokens, and with `compounds` hyphens split as by fairseq's compound_split_bleu.sh."""
    from sacremoses import MosesTokenizer  # slow to import, and seldom needed

    moses = MosesTokenizer(language)

    def tokenised(lines: Lines) -> Lines:
        lines = [moses.tokenize(line, return_str=True, escape=False) for line in lines]
        return [_HYPHEN.sub(r"\1 ##AT##-##AT## \2", line) for line in lines] if compounds else lines

    plain = Scorer(tokenised(scorer.references), "none", scorer.lowercase)
    return plain.bleu(tokenised(hypotheses)).score


_SCORES: dict[str, tuple[str, Callable[[Scorer, Lines, str], float]]] = {
    "ter": ("TER", _ter),
    "tokenized": ("tokenised BLEU (not sacreBLEU)", partial(_tokenised_bleu, compounds=False)),
    "compound-split": (
        "compound-split BLEU (not sacreBLEU)",
        partial(_tokenised_bleu, compounds=True),
    ),
}


def extra_scores(
    names: Sequence[str], scorer: Scorer, hypotheses: Lines, language: str
) -> dict[str, float]:
    chosen = (_SCORES[name] for name in names)
    return {label: score(scorer, hypotheses, language) for label, score in chosen}
