"""Batched beam search, with fairseq's rules for ranking and finishing hypotheses."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Teacher
from teachsel.models.operations import best_tokens


@dataclass(frozen=True)
class Hypothesis:
    tokens: list[int]
    score: float


@torch.inference_mode()
def beam_search(
    model: Teacher, source: Sentences, limits: np.ndarray, beam: int, length_penalty: float
) -> list[list[Hypothesis]]:
    """Up to `beam` hypotheses a sentence, best first, none longer than the sentence's limit."""
    device = model.device
    decoding = model.start(source)
    finished: list[list[Hypothesis]] = [[] for _ in range(len(source))]
    # One row for each sentence that is still being searched.
    ids = torch.arange(len(source), device=device)
    limit = torch.from_numpy(limits).to(device)
    room = torch.full_like(ids, beam)
    # One row for each live hypothesis.
    prefixes = torch.full((len(source), 1), EOS, device=device)
    totals = torch.zeros(len(source), device=device)
    for step in range(limits.max() + 1):
        at_limit = limit == step
        logits = decoding.advance(prefixes[:, -1])
        scores, tokens, parents = _best_extensions(logits, totals, at_limit, beam, step)

        ends = (tokens[:, :beam] == EOS) & scores[:, :beam].isfinite()
        ends &= ends.cumsum(1) <= room[:, None]
        room = room - ends.sum(1)
        rows, ranks = ends.nonzero(as_tuple=True)
        ended = (ids[rows], prefixes[parents[rows, ranks], 1:], scores[rows, ranks])
        for sentence, prefix, total in zip(*(x.tolist() for x in ended), strict=True):
            finished[sentence].append(Hypothesis(prefix, total / (step + 1) ** length_penalty))

        going_on = ((room > 0) & ~at_limit).nonzero()[:, 0]
        if len(going_on) == 0:
            break
        totals, ranks = scores.masked_fill(tokens == EOS, -torch.inf)[going_on].topk(beam)
        parents, tokens = (x[going_on].gather(1, ranks) for x in (parents, tokens))
        prefixes = torch.cat([prefixes[parents.flatten()], tokens.view(-1, 1)], dim=1)
        ids, limit, room, totals = ids[going_on], limit[going_on], room[going_on], totals.flatten()
        decoding.keep(going_on, parents)
    return [sorted(found, key=lambda hypothesis: -hypothesis.score) for found in finished]


def _best_extensions(
    logits: Tensor, totals: Tensor, at_limit: Tensor, beam: int, step: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each sentence's best extensions in order: their scores, tokens and hypothesis rows."""
    sentences, width = len(at_limit), len(totals) // len(at_limit)
    # One of a hypothesis's tokens may be the end, so one more than `beam` is enough.
    scores, tokens = best_tokens(logits, beam + 1)
    if step == 0:
        scores.masked_fill_(tokens == EOS, -torch.inf)
    forced = at_limit.repeat_interleave(width).nonzero()[:, 0]
    if len(forced):
        scores[forced] = -torch.inf
        scores[forced, 0] = logits[forced].log_softmax(-1, dtype=torch.float32)[:, EOS]
        tokens[forced, 0] = EOS
    extended = (totals[:, None] + scores).view(sentences, -1)
    best, places = extended.topk(min(2 * beam, extended.shape[1]))
    first_rows = torch.arange(sentences, device=logits.device)[:, None] * width
    return best, tokens.view(sentences, -1).gather(1, places), first_rows + places // (beam + 1)
