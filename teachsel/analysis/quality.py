"""BLEU and chrF by sacrebleu, and resampling of BLEU over sentences."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sacrebleu.metrics import BLEU, CHRF

from teachsel.analysis.tokenizers import bleu_metric

_RESAMPLES = 1000
# sacrebleu's own seed, so that the same sentences are drawn.
BOOTSTRAP_SEED = 12345


@dataclass(frozen=True)
class Bleu:
    """A row of `statistics` holds a sentence's two lengths, n-gram matches and n-gram totals."""

    statistics: np.ndarray
    signature: str

    @property
    def score(self) -> float:
        return _from_totals(self.statistics.sum(0))

    @property
    def length_ratio(self) -> float | None:
        produced, expected = self.statistics[:, :2].sum(0).tolist()
        return produced / expected if expected else None

    def resampled(self, seed: int = BOOTSTRAP_SEED) -> np.ndarray:
        """Scores on bootstrap samples, which are the same samples for every system."""
        random, size = np.random.default_rng(seed), len(self.statistics)
        samples = (self.statistics[random.choice(size, size)] for _ in range(_RESAMPLES))
        return np.array([_from_totals(sample.sum(0)) for sample in samples])


def _from_totals(totals: np.ndarray) -> float:
    produced, expected, *counts = totals.tolist()
    return BLEU.compute_bleu(counts[:4], counts[4:], produced, expected, "exp").score


@dataclass(frozen=True)
class Scorer:
    references: Sequence[str]
    tokenizer: str
    lowercase: bool = False

    def bleu(self, hypotheses: Sequence[str]) -> Bleu:
        metric = bleu_metric(self.tokenizer, self.lowercase)
        pairs = zip(hypotheses, self.references, strict=True)
        scores = [metric.corpus_score([line], [[reference]]) for line, reference in pairs]
        rows = [[s.sys_len, s.ref_len, *s.counts, *s.totals] for s in scores]
        return Bleu(np.array(rows), str(metric.get_signature()))

    def chrf(self, hypotheses: Sequence[str]) -> float:
        return CHRF(lowercase=self.lowercase).corpus_score(hypotheses, [self.references]).score


def paired_p_value(baseline: Bleu, system: Bleu, seed: int = BOOTSTRAP_SEED) -> float:
    """sacrebleu's paired bootstrap, but a tie counts as chance, so equal systems get 1."""
    differences = np.abs(system.resampled(seed) - baseline.resampled(seed))
    as_large = differences - differences.mean() >= abs(system.score - baseline.score)
    return float(as_large.sum() + 1) / (_RESAMPLES + 1)
