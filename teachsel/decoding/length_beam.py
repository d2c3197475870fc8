"""Decoding for students, which write all of a sentence's tokens at once."""

import torch

from teachsel.decoding.beam import Hypothesis
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Student


@torch.inference_mode()
def length_beam_search(
    model: Student, source: Sentences, lengths: int, count: int | None = None
) -> list[list[Hypothesis]]:
    """One hypothesis for each length around the predicted one; the best `count`, best first."""
    candidates = [
        map(Hypothesis, tokens.to_lists(), scores.tolist())
        for tokens, scores in model.generate(source, lengths)
    ]
    by_sentence = zip(*candidates, strict=True)
    return [sorted(each, key=lambda one: -one.score)[:count] for each in by_sentence]
