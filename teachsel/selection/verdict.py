"""Is the selected corpus's student better than the final checkpoint's?"""

from statistics import fmean, variance
from typing import Literal

import numpy as np
from scipy.special import ndtri, stdtrit

from teachsel.analysis.quality import Bleu
from teachsel.store.records import Verdict

_UPPER_QUANTILE = 0.975


def judge(selected: list[Bleu], final: list[Bleu], raw: list[Bleu], same_corpus: bool) -> Verdict:
    """Each list holds one student's test scores for each seed."""
    systems = {"selected": selected, "final": final, "raw": raw}
    scores = {name: [bleu.score for bleu in seeds] for name, seeds in systems.items()}
    gain = fmean(scores["selected"]) - fmean(scores["final"])
    margin = 0.0 if same_corpus else _margin(selected, final)
    outcome: Literal["better", "no-difference", "worse"] = (
        "better" if gain > margin else "worse" if gain < -margin else "no-difference"
    )
    return Verdict(
        outcome=outcome if len(selected) > 1 else "one-seed",
        selected_bleu=fmean(scores["selected"]),
        final_bleu=fmean(scores["final"]),
        raw_bleu=fmean(scores["raw"]),
        gain=gain,
        interval=(gain - margin, gain + margin),
        seeds=len(selected),
        signature=selected[0].signature,
        bleu_by_seed=scores,
    )


def _margin(first: list[Bleu], second: list[Bleu]) -> float:
    """Half the 95% interval: Welch's t over seeds, with the bootstrap's variance added."""
    means = [np.mean([bleu.resampled() for bleu in seeds], axis=0) for seeds in (first, second)]
    sentence_variance = float(np.var(means[0] - means[1], ddof=1))
    count = len(first)
    seed_variances = [
        variance(bleu.score for bleu in seeds) / count for seeds in (first, second) if count > 1
    ]
    total = sentence_variance + sum(seed_variances)
    quantile = ndtri(_UPPER_QUANTILE)
    if any(seed_variances):
        freedom = (count - 1) * total**2 / sum(part**2 for part in seed_variances)
        quantile = stdtrit(freedom, _UPPER_QUANTILE)
    return float(quantile * total**0.5)
