"""A made-up language pair for the demo.

The source is subject-verb-object. The target puts verbs last and relative clauses before their
noun, marks gender, number and case, and allows synonyms and more than one order of phrases.
"""

import random
from dataclasses import dataclass

from teachsel.corpus.reading import ParallelText
from teachsel.formats.line_file import LineFile

_EVALUATION_PAIRS = 500


@dataclass(frozen=True)
class _Word:
    source: str
    targets: tuple[str, ...]
    gender: int


@dataclass(frozen=True)
class _Phrase:
    source: list[str]
    target: list[str]
    plural: bool = False


class _Grammar:
    def __init__(self) -> None:
        self.random = random.Random(0)
        self._source_forms = self._forms("bdfghlw", ["ar", "en", "ild", "ost", "um"])
        self._target_forms = self._forms("kmnprtz", ["a", "e", "i", "o", "u"])
        self.nouns, self.verbs, self.adjectives = self._words(40), self._words(20), self._words(15)
        self.adverbs, self.prepositions = self._words(6), self._words(4)

    def _forms(self, onsets: str, rhymes: list[str]) -> list[str]:
        syllables = [onset + rhyme for onset in onsets for rhyme in rhymes]
        forms = [first + second for first in syllables for second in syllables]
        return self.random.sample(forms, len(forms))

    def _words(self, count: int) -> list[_Word]:
        return [
            _Word(
                self._source_forms.pop(),
                tuple(self._target_forms.pop() for _ in range(2 if self._chance(0.3) else 1)),
                self.random.randrange(3),
            )
            for _ in range(count)
        ]

    def _chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def _draw(self, words: list[_Word]) -> tuple[str, str, int]:
        (word,) = self.random.choices(words, [1 / (rank + 3) for rank in range(len(words))])
        return word.source, word.targets[-1 if self._chance(0.3) else 0], word.gender

    def _noun_phrase(self, case: str, may_nest: bool) -> _Phrase:
        noun, translation, gender = self._draw(self.nouns)
        plural = self._chance(0.3)
        source, target = [noun], [translation]
        if self._chance(0.35):
            adjective, translation, _ = self._draw(self.adjectives)
            source, target = [adjective, *source], [*target, translation]
        source = ["des" if plural else "de", *source]
        target = [("la", "lo", "le")[gender] + ("s" if plural else "") + case, *target]
        if may_nest and self._chance(0.15):
            clause = self._predicate(plural, may_nest=False)
            source, target = [*source, "wo", *clause.source], [*clause.target, "no", *target]
        return _Phrase(source, target, plural)

    def _predicate(self, plural: bool, may_nest: bool) -> _Phrase:
        verb, translation, _ = self._draw(self.verbs)
        patient = self._noun_phrase("m", may_nest)
        source, target = [verb, *patient.source], patient.target
        if may_nest and self._chance(0.4):
            preposition, postposition, _ = self._draw(self.prepositions)
            place = self._noun_phrase("t", may_nest=False)
            source = [*source, preposition, *place.source]
            oblique = [*place.target, postposition]
            target = oblique + target if self._chance(0.6) else target + oblique
        return _Phrase(source, [*target, translation, "an" if plural else "at"])

    def pair(self) -> tuple[str, str]:
        subject = self._noun_phrase("", may_nest=True)
        predicate = self._predicate(subject.plural, may_nest=True)
        source, opening = subject.source + predicate.source, subject.target
        if self._chance(0.4):
            adverb, translation, _ = self._draw(self.adverbs)
            source.append(adverb)
            opening = [translation, *opening] if self._chance(0.6) else [*opening, translation]
        return " ".join([*source, "."]), " ".join([*opening, *predicate.target, "."])


def generate(pairs: int) -> dict[str, ParallelText]:
    """Train, dev and test sets, the same on every call."""
    grammar = _Grammar()
    texts = {}
    for part, size in (("dev", _EVALUATION_PAIRS), ("test", _EVALUATION_PAIRS), ("train", pairs)):
        sources, targets = zip(*(grammar.pair() for _ in range(size)), strict=True)
        texts[part] = ParallelText(
            f"the synthetic {part} set", LineFile.of(sources), LineFile.of(targets)
        )
    return texts
