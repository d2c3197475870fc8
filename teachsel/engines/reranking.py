"""A teacher chooses among a student's translations of different lengths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from teachsel.engines.scoring import score
from teachsel.engines.translator import Translation, Translator
from teachsel.errors import TeachselError


def rerank(
    teacher: Translator, student: Translator, lines: Sequence[str], found: list[list[Translation]]
) -> list[list[Translation]]:
    """The same translations, with the teacher's mean log-probability per token, best first."""
    if teacher.vocabularies.digests != student.vocabularies.digests:
        raise TeachselError("A teacher can only rerank for a student with its own vocabulary.")
    words = teacher.vocabularies
    targets = words.encode("target", [one.text for each in found for one in each])
    owners = np.repeat(np.arange(len(found)), [len(each) for each in found])
    scores = iter(score(teacher.model, words.encode("source", lines), targets, owners).tolist())
    scored = [[replace(one, score=next(scores)) for one in each] for each in found]
    return [
        sorted(each, key=lambda one: -(one.score or 0)) if line.strip() else [Translation("")]
        for line, each in zip(lines, scored, strict=True)
    ]
