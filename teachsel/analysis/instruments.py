"""All the instruments that need only translations, applied alike to every checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from teachsel import events
from teachsel.analysis.aligned import AlignedPair, FixedAligner
from teachsel.analysis.by_length import bleu_by_length
from teachsel.analysis.examples import Examples
from teachsel.analysis.extra_scores import extra_scores
from teachsel.analysis.faults import fault_rates
from teachsel.analysis.fluency import Fluency
from teachsel.analysis.frequency import FrequencyRanks
from teachsel.analysis.intervals import mean_and_interval
from teachsel.analysis.lexicon import lexical_scores, lexicon_of
from teachsel.analysis.own_lm import OwnFluency
from teachsel.analysis.quality import Scorer
from teachsel.analysis.reordering import sentence_scores
from teachsel.formats.text import split_words, write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.formats.word_ids import Text
from teachsel.settings.schema import Settings
from teachsel.store.files import building, write_json
from teachsel.store.records import Checkpoint, Reference
from teachsel.store.run_folder import (
    EXAMPLE_SOURCES,
    EXAMPLES,
    METRICS,
    REFERENCE,
    SENTENCES,
    RunFolder,
    step_name,
)

Measures = dict[str, Any]


@dataclass(frozen=True)
class Texts:
    """One system's translations, or the sources. `dev_tokens` are as the LM counts them.

    `dev_subwords` are the lines as another toolkit wrote them, before their marks were joined.
    """

    dev: Sequence[str]
    held_out: Sequence[str]
    dev_tokens: Sentences | None = None
    dev_subwords: Sequence[str] | None = None


class Instruments:
    def __init__(
        self,
        settings: Settings,
        sources: Texts,
        references: Texts,
        scorer: Scorer,
        aligner: FixedAligner,
        training_targets: Sentences | None,
        spelling: Sequence[str] | None = None,
    ) -> None:
        """`spelling` gives the text of each of a model's token ids."""
        self.settings, self.sources, self.references = settings, sources, references
        self.scorer, self.aligner = scorer, aligner
        aligned = aligner.align(sources.held_out, references.held_out)
        self.examples = Examples(aligned, settings.analysis.examples)
        self.dev_lengths = [len(words) for words in aligner.source_words(sources.dev)]
        self.spelling, own = spelling, settings.analysis.lm
        self.own_fluency = OwnFluency(own, self._splittings(references)) if own else None
        self.fluency = Fluency(training_targets) if training_targets and not own else None
        self.ranks = FrequencyRanks(training_targets) if training_targets else None
        # The tables: a new instrument is one more entry.
        self.on_tokens = [each.measure for each in (self.fluency, self.ranks) if each]
        self.on_links: list[Callable[[Sequence[AlignedPair]], Measures]] = [
            fault_rates,
            partial(lexical_scores, real=lexicon_of(aligned)),
        ]

    def ensure_reference(self, run: RunFolder) -> None:
        if run.reference:
            return
        fallback = self.fluency.fallback_orders if self.fluency else []
        with building(run.result("profile") / REFERENCE) as folder:
            measures = self._measure(self.references, folder)
            measures["own_lm_units"] = self.own_fluency and self.own_fluency.description
            Reference(**measures, lm_fallback_orders=fallback).save(folder / METRICS)
            write_json(folder / EXAMPLE_SOURCES, self.examples.sources)

    def publish(self, run: RunFolder, step: int, texts: Texts, of_model: Measures) -> None:
        with building(run.result("profile") / step_name(step)) as folder:
            write_lines(folder / "dev.txt", texts.dev)
            write_lines(folder / "held-out.txt", texts.held_out)
            measures = self._quality(texts.dev) | self._measure(texts, folder) | of_model
            profile = Checkpoint(step=step, **measures)
            profile.save(folder / METRICS)
        events.announce(events.Profiled(profile, run.reference))

    def _quality(self, lines: Sequence[str]) -> Measures:
        bleu, language = self.scorer.bleu(lines), self.settings.corpus.target or "en"
        others = self.settings.analysis.extra_scores
        return {
            "bleu": bleu.score,
            "bleu_interval": tuple(np.quantile(bleu.resampled(), [0.025, 0.975])),
            "chrf": self.scorer.chrf(lines),
            "length_ratio": bleu.length_ratio,
            "signature": bleu.signature,
            "bleu_by_length": bleu_by_length(bleu, self.dev_lengths),
            "extra_scores": extra_scores(others, self.scorer, lines, language),
        }

    def _splittings(self, texts: Texts) -> dict[str, Text]:
        """Each way in which a user's language model may count the dev translations."""
        found: dict[str, Text] = {"words": list(map(split_words, texts.dev))}
        found["tokenised words"] = self.aligner.target_words(texts.dev)
        if self.spelling and texts.dev_tokens:
            found["subwords"] = [[self.spelling[i] for i in x] for x in texts.dev_tokens.to_lists()]
        elif texts.dev_subwords:
            found["subwords"] = list(map(split_words, texts.dev_subwords))
        return found

    def _measure(self, texts: Texts, folder: Path) -> Measures:
        pairs = self.aligner.align(self.sources.held_out, texts.held_out)
        frs, kendall = zip(*(sentence_scores(p.links, len(p.source)) for p in pairs), strict=True)
        write_json(folder / SENTENCES, {"frs": frs, "kendall": kendall})
        write_json(folder / EXAMPLES, self.examples.translations(pairs))
        measures: Measures = {"unaligned_sentences": frs.count(None)}
        measures["frs"], measures["frs_interval"] = mean_and_interval(frs)
        measures["kendall"], measures["kendall_interval"] = mean_and_interval(kendall)
        for on_links in self.on_links:
            measures |= on_links(pairs)
        if self.own_fluency:
            measures |= self.own_fluency.measure(self._splittings(texts))
        if texts.dev_tokens:
            for on_tokens in self.on_tokens:
                measures |= on_tokens(texts.dev_tokens)
        return measures
