"""Score translation files against a reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from teachsel.analysis.extra_scores import extra_scores
from teachsel.analysis.quality import BOOTSTRAP_SEED, Scorer, paired_p_value
from teachsel.analysis.tokenizers import choose_tokenizer
from teachsel.formats.segmented import join_if_segmented
from teachsel.formats.text import StrPath, read_parallel, require_text
from teachsel.settings.merging import build_settings


@dataclass(frozen=True)
class Evaluation:
    """`p_value` is for BLEU against the first system, which itself has none."""

    system: str
    bleu: float
    chrf: float
    signature: str
    p_value: float | None
    extra_scores: dict[str, float]


def evaluate(
    reference: StrPath,
    hypotheses: Sequence[StrPath],
    target: str,
    *,
    tokenizer: str = "auto",
    lowercase: bool = False,
    extra: Sequence[str] = (),
    seed: int | None = None,
) -> list[Evaluation]:
    """BLEU and chrF of each file, with the tokeniser that the language `target` needs."""
    seed = BOOTSTRAP_SEED if seed is None else seed
    build_settings({"scoring.tokenizer": tokenizer, "analysis.extra_scores": extra, "seed": seed})
    texts = read_parallel(Path(reference), *map(Path, hypotheses))
    references, *systems = map(join_if_segmented, texts)
    require_text(references, reference)
    scorer = Scorer(references, choose_tokenizer(target, references, tokenizer), lowercase)
    scores = [scorer.bleu(lines) for lines in systems]
    return [
        Evaluation(
            system=str(path),
            bleu=bleu.score,
            chrf=scorer.chrf(lines),
            signature=bleu.signature,
            p_value=None if bleu is scores[0] else paired_p_value(scores[0], bleu, seed),
            extra_scores=extra_scores(extra, scorer, lines, target),
        )
        for path, lines, bleu in zip(hypotheses, systems, scores, strict=True)
    ]
