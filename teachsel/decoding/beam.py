"""Batched beam search, with fairseq's rules for ranking and finishing hypotheses.

Only live hypotheses have rows, so a sentence costs nothing once it is finished.
"""

from typing import NamedTuple

import numba
import numpy as np
import torch

from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.models.base import Teacher
from teachsel.models.operations import projected_best_tokens

Array = np.ndarray
_compiled = numba.njit(cache=True, nogil=True, error_model="numpy")


class Hypothesis(NamedTuple):
    tokens: list[int]
    score: float


class _Live(NamedTuple):
    """The hypotheses of one step, grouped by sentence. `parents` are rows of the step before."""

    sentences: Array
    totals: Array
    tokens: Array
    parents: Array


class _Finished(NamedTuple):
    """By sentence and slot: the step and row of a hypothesis that ended, and its score."""

    counts: Array
    steps: Array
    rows: Array
    scores: Array


@torch.inference_mode()
def beam_search(
    model: Teacher, source: Sentences, limits: Array, beam: int, length_penalty: float,
    count: int | None = None, prune: float = np.inf,
) -> list[list[Hypothesis]]:  # fmt: skip
    """Up to `count` hypotheses a sentence, best first, none longer than the sentence's limit.

    A hypothesis is dropped once it is `prune` nats behind the best of its step.
    """
    decoding, rows = model.start(source), np.arange(len(source))
    history = [_Live(rows, np.zeros(len(rows), np.float32), np.full(len(rows), EOS), rows)]
    slots = np.zeros((len(rows), beam), np.int64)
    finished = _Finished(0 * rows, slots, slots.copy(), np.full(slots.shape, -np.inf))
    for step in range(limits.max() + 1):
        live = history[-1]
        states = decoding.advance(torch.from_numpy(live.tokens).to(model.device))
        # One of a hypothesis's tokens may be the end, so one more than `beam` is enough.
        best = projected_best_tokens(states, model.output_weight, beam + 1)
        scores, tokens = (x.cpu().numpy() for x in best)
        if len(forced := np.flatnonzero(limits[live.sentences] == step)):
            ends = model.logits(states[forced]).log_softmax(-1, dtype=torch.float32)[:, EOS]
            scores[forced], tokens[forced] = -np.inf, EOS
            scores[forced, 0] = ends.cpu().numpy()
        history.append(_Live(*_extend(live, scores, tokens, finished, step, length_penalty, prune)))
        if not len(history[-1].sentences):
            break
        decoding.keep(torch.from_numpy(history[-1].parents).to(model.device))
    return _spell_out(history, finished, count)


@_compiled
def _extend(
    live: _Live, scores: Array, tokens: Array, finished: _Finished, step: int,
    length_penalty: float, prune: float,
) -> tuple[Array, Array, Array, Array]:  # fmt: skip
    """Finish each sentence's ends that rank within the beam, and return its best other tokens."""
    beam, rows = finished.scores.shape[1], len(live.sentences)
    sentences, totals = np.empty(rows * beam, np.int64), np.empty(rows * beam, np.float32)
    chosen, parents = np.empty_like(sentences), np.empty_like(sentences)
    taken = np.zeros(rows, np.int64)
    first = count = 0
    while first < rows:
        sentence, end, start, rank = live.sentences[first], first, count, 0
        while end < rows and live.sentences[end] == sentence:
            end += 1
        floor = -np.inf
        while count - start < beam:
            row, total = _best_untaken(live.totals, scores, taken, first, end)
            if row < 0 or total < floor:
                break
            token, slot = tokens[row, taken[row]], finished.counts[sentence]
            taken[row] += 1
            if token != EOS:
                sentences[count], totals[count] = sentence, total
                chosen[count], parents[count] = token, row
                count += 1
            elif step == 0:
                continue
            elif rank < beam and slot < beam:
                finished.steps[sentence, slot], finished.rows[sentence, slot] = step, row
                finished.scores[sentence, slot] = total / (step + 1) ** length_penalty
                finished.counts[sentence] += 1
            floor = max(floor, total - prune)
            rank += 1
        if finished.counts[sentence] == beam:
            count = start
        first = end
    return sentences[:count], totals[:count], chosen[:count], parents[:count]


@_compiled
def _best_untaken(
    totals: Array, scores: Array, taken: Array, first: int, end: int
) -> tuple[int, np.float32]:
    """Each row's scores are in order, so its best untaken one is its next."""
    best_row, best = -1, np.float32(-np.inf)
    for row in range(first, end):
        if taken[row] < scores.shape[1] and totals[row] + scores[row, taken[row]] > best:
            best_row, best = row, totals[row] + scores[row, taken[row]]
    return best_row, best


def _spell_out(
    history: list[_Live], finished: _Finished, most: int | None
) -> list[list[Hypothesis]]:
    order = np.argsort(-finished.scores, kind="stable")[:, :most]
    steps, rows, scores = (np.take_along_axis(x, order, 1) for x in finished[1:])
    tokens = np.zeros((*steps.shape, steps.max()), np.int64)
    for step in range(steps.max(), 0, -1):
        reached = steps >= step
        tokens[reached, step - 1] = history[step].tokens[rows[reached]]
        rows[reached] = history[step].parents[rows[reached]]
    found = zip(
        tokens.tolist(), steps.tolist(), scores.tolist(), finished.counts.tolist(), strict=True
    )
    return [
        [Hypothesis(texts[i][: lengths[i]], totals[i]) for i in range(min(count, len(texts)))]
        for texts, lengths, totals, count in found
    ]
