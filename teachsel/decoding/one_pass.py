"""Decoding for students, which write all of a sentence's tokens at once."""

import torch

from teachsel.decoding.beam import Hypothesis
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Student


@torch.inference_mode()
def length_beam_search(model: Student, source: Sentences, lengths: int) -> list[list[Hypothesis]]:
    """One hypothesis for each length around the predicted one, best first."""
    candidates = model.generate(source, lengths)
    found = [
        [Hypothesis(tokens[i].tolist(), float(scores[i])) for tokens, scores in candidates]
        for i in range(len(source))
    ]
    return [sorted(each, key=lambda hypothesis: -hypothesis.score) for each in found]
