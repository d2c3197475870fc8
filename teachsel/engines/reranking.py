"""A teacher chooses among a student's translations of different lengths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from teachsel.engines.translator import Translation, Translator
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import Sentences, offsets_of
from teachsel.models.base import Teacher

_BATCH_TOKENS = 2000


def rerank(
    teacher: Translator, student: Translator, lines: Sequence[str], found: list[list[Translation]]
) -> list[list[Translation]]:
    """The same translations, with the teacher's mean log-probability per token, best first."""
    if teacher.vocabularies.digests != student.vocabularies.digests:
        raise TeachselError("A teacher can only rerank for a student with its own vocabulary.")
    words = teacher.vocabularies
    sources = [line for line, each in zip(lines, found, strict=True) for _ in each]
    texts = [one.text for each in found for one in each]
    scores = iter(_scores(teacher, words.encode("source", sources), words.encode("target", texts)))
    scored = [[replace(one, score=next(scores)) for one in each] for each in found]
    return [
        sorted(each, key=lambda one: -(one.score or 0)) if line.strip() else [Translation("")]
        for line, each in zip(lines, scored, strict=True)
    ]


@torch.inference_mode()
def _scores(teacher: Translator, source: Sentences, target: Sentences) -> list[float]:
    assert isinstance(teacher.model, Teacher)
    sizes, scores = target.lengths + 1, []
    ends = np.flatnonzero(np.diff(np.cumsum(sizes) // _BATCH_TOKENS)) + 1
    for batch in filter(len, np.split(np.arange(len(sizes)), ends)):
        each = teacher.model.log_probabilities(source.take(batch), target.take(batch)).cpu().numpy()
        scores += (np.add.reduceat(each, offsets_of(sizes[batch])[:-1]) / sizes[batch]).tolist()
    return scores
