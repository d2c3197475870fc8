"""Translate with each of a run's checkpoints, and apply the instruments."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from teachsel import events
from teachsel.analysis.accuracy import forced_accuracy
from teachsel.analysis.aligned import FixedAligner
from teachsel.analysis.contributions import source_contribution
from teachsel.analysis.instruments import Instruments, Measures, Texts
from teachsel.engines.translator import Translator
from teachsel.formats.segmented import join
from teachsel.formats.text import write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Teacher
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.tensorboard import log_profiles
from teachsel.store.files import building
from teachsel.store.records import Checkpoint
from teachsel.store.run_folder import step_name

_MOST_LM_SENTENCES = 500_000
_PARTS = ("dev", "held-out")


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
                self._instruments.ensure_reference(run)
                with building(folder) as staging:
                    profile = self._profile(step, model, staging)
            events.announce(events.Profiled(profile, run.reference))
        if self.experiment.settings.tensorboard:
            log_profiles(run)

    @cached_property
    def _instruments(self) -> Instruments:
        data, experiment = self.data, self.experiment
        targets = data.tokens("target")
        stride = 1 + len(targets) // _MOST_LM_SENTENCES
        source, target = (data.joined("train", side) for side in ("source", "target"))
        return Instruments(
            experiment.settings,
            sources=Texts(data.joined("dev", "source"), data.joined("held-out", "source")),
            references=self._texts(*(data.lines(part, "target") for part in _PARTS)),
            scorer=experiment.scorer("dev"),
            aligner=FixedAligner(source, target, experiment.tokenizers),
            training_targets=targets.take(np.arange(0, len(targets), stride)),
        )

    def _texts(self, dev: list[str], held_out: list[str]) -> Texts:
        words = self.data.vocabularies
        marker = words.target_marker
        return Texts(join(dev, marker), join(held_out, marker), words.encode_target(dev))

    @cached_property
    def _pairs(self) -> dict[str, tuple[Sentences, Sentences]]:
        words, pairs = self.data.vocabularies, {}
        for part in _PARTS:
            source, target = (self.data.lines(part, side) for side in ("source", "target"))
            pairs[part] = words.encode_source(source), words.encode_target(target)
        return pairs

    def _profile(self, step: int, model: Path, folder: Path) -> Checkpoint:
        translator = Translator.load(model, self.experiment.decoding_hardware)
        dev, held_out = (self.data.lines(part, "source") for part in _PARTS)
        translations = translator.translate(dev + held_out, self.experiment.beam)
        texts = self._texts(translations[: len(dev)], translations[len(dev) :])
        write_lines(folder / "dev.txt", texts.dev)
        write_lines(folder / "held-out.txt", texts.held_out)
        assert isinstance(translator.model, Teacher) and self._instruments.ranks
        measures = forced_accuracy(translator.model, *self._pairs["dev"], self._instruments.ranks)
        measures |= self._contributions(model)
        return self._instruments.save_checkpoint(folder, step, texts, measures)

    def _contributions(self, folder: Path) -> Measures:
        analysis = self.experiment.settings.analysis
        if not analysis.contributions:
            return {}
        hardware = replace(self.experiment.hardware, precision="float32")
        model = Translator.load(folder, hardware).model
        assert isinstance(model, Teacher)
        return source_contribution(model, *self._pairs["held-out"], analysis.contribution_sample)
