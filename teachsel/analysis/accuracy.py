"""How often a teacher's best next token is the reference's, given the reference so far."""

from typing import Any

import numpy as np
import torch

from teachsel.analysis.frequency import GROUPS, FrequencyRanks
from teachsel.analysis.intervals import share
from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Teacher
from teachsel.models.operations import best_tokens

_BATCH_SENTENCES = 64


@torch.inference_mode()
def forced_accuracy(
    model: Teacher, source: Sentences, target: Sentences, ranks: FrequencyRanks
) -> dict[str, Any]:
    """Over the references' tokens, without the ends of sentences."""
    right = []
    for start in range(0, len(source), _BATCH_SENTENCES):
        batch = np.arange(start, min(start + _BATCH_SENTENCES, len(source)))
        gold = target.take(batch).ending_with(EOS).tokens
        logits = model.forced_logits(source.take(batch), target.take(batch))
        predicted = best_tokens(logits, 1)[1][: len(gold), 0].cpu().numpy()
        right.append(gold[(predicted == gold) & (gold != EOS)])
    hits, totals = ranks.count(np.concatenate(right)), ranks.count(target.tokens)
    return {
        "accuracy": share(sum(hits), sum(totals)),
        "accuracy_by_rank": dict(zip(GROUPS, map(share, hits, totals), strict=True)),
    }
