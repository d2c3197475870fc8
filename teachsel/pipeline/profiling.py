"""Measure every checkpoint on the same sentences with the same instruments."""

from functools import cached_property
from pathlib import Path

from teachsel import events
from teachsel.analysis.word_order import WordOrder
from teachsel.engines.hardware import cores
from teachsel.engines.translator import Translator
from teachsel.formats.segmented import join
from teachsel.formats.text import write_lines
from teachsel.pipeline.experiment import Experiment
from teachsel.store.files import building, write_json
from teachsel.store.records import Checkpoint, TextProfile
from teachsel.store.run_folder import METRICS, step_name

_MOST_ALIGNER_PAIRS = 200_000


class Profiler:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.data = experiment, experiment.data
        self.folder = experiment.run.result("profile")

    def catch_up(self) -> None:
        run = self.experiment.run
        for step, model in run.checkpoints.items():
            folder = self.folder / step_name(step)
            if folder.exists():
                continue
            with run.timing("profile"):
                if not run.reference:
                    with building(self.folder / "reference") as staging:
                        references = self.data.joined("held-out", "target")
                        self._text_profile(references, staging).save(staging / METRICS)
                with building(folder) as staging:
                    profile = self._checkpoint_profile(step, model, staging)
                    profile.save(staging / METRICS)
            events.announce(events.Profiled(profile, run.reference))

    @cached_property
    def _word_order(self) -> WordOrder:
        stride = 1 + self.data.summary["pairs"]["train"] // _MOST_ALIGNER_PAIRS
        source, target = (
            self.data.joined("train", side)[::stride] for side in ("source", "target")
        )
        return WordOrder(source, target, self.experiment.tokenizers, cores())

    def _text_profile(self, held_out: list[str], folder: Path) -> TextProfile:
        scores = self._word_order.measure(self.data.joined("held-out", "source"), held_out)
        write_json(folder / "sentences.json", {"frs": scores.frs, "kendall": scores.kendall})
        return TextProfile(
            frs=scores.mean_frs,
            kendall=scores.mean_kendall,
            unaligned_sentences=scores.frs.count(None),
        )

    def _checkpoint_profile(self, step: int, model: Path, folder: Path) -> Checkpoint:
        translator = Translator.load(model, self.experiment.decoding_hardware)
        translations = {}
        for part in ("dev", "held-out"):
            lines = translator.translate(self.data.lines(part, "source"), self.experiment.beam)
            translations[part] = join(lines, self.data.vocabularies.target_marker)
            write_lines(folder / f"{part}.txt", translations[part])
        held_out, scorer = translations["held-out"], self.experiment.scorer("dev")
        bleu = scorer.bleu(translations["dev"])
        return Checkpoint(
            step=step,
            bleu=bleu.score,
            chrf=scorer.chrf(translations["dev"]),
            length_ratio=bleu.length_ratio,
            empty_share=sum(not line.strip() for line in held_out) / len(held_out),
            signature=bleu.signature,
            **self._text_profile(held_out, folder).model_dump(),
        )
