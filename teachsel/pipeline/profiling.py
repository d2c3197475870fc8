"""Translate with each of a run's checkpoints, and apply the instruments."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from teachsel.analysis.accuracy import forced_accuracy
from teachsel.analysis.contributions import source_contribution
from teachsel.analysis.instruments import Instruments, Measures, Texts
from teachsel.corpus.dataset import Pairs
from teachsel.engines.jobs import Job
from teachsel.engines.translator import Translator
from teachsel.formats.segmented import join
from teachsel.models.base import Teacher
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.tensorboard import log_profiles
from teachsel.store.run_folder import step_name

_MOST_LM_SENTENCES = 500_000
_PARTS = ("dev", "held-out")
# A worker first trains its own aligner, which fewer checkpoints would not repay.
_LEAST_CHECKPOINTS_FOR_A_WORKER = 4


class Profiler:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment, self.data, self.run = experiment, experiment.data, experiment.run

    def catch_up(self) -> None:
        run, workers = self.run, self.experiment.workers
        if steps := [step for step in run.checkpoints if not self._folder(step).exists()]:
            with run.timing("profile"):
                self._instruments.ensure_reference(run)
                count = workers.count(len(steps) // _LEAST_CHECKPOINTS_FOR_A_WORKER)
                if count > 1:
                    workers.run("profiles", [self._job(steps[i::count]) for i in range(count)])
                else:
                    self.profile(steps)
        if self.experiment.settings.tensorboard:
            log_profiles(run)

    def profile(self, steps: Sequence[int]) -> None:
        for step in steps:
            if not self._folder(step).exists():
                self._profile(step, self.run.checkpoints[step])

    def _job(self, steps: list[int]) -> Job:
        work = partial(_profile_in_worker, self.experiment.for_worker(), steps)
        return Job(self._folder(steps[-1]), work)

    def _folder(self, step: int) -> Path:
        return self.run.result("profile") / step_name(step)

    @cached_property
    def _instruments(self) -> Instruments:
        data, experiment, words = self.data, self.experiment, self.data.vocabularies
        targets = data.tokens("target")
        stride = 1 + len(targets) // _MOST_LM_SENTENCES
        return Instruments(
            experiment.settings,
            sources=Texts(data.joined("dev", "source"), data.joined("held-out", "source")),
            references=self._texts(*(data.lines(part, "target") for part in _PARTS)),
            scorer=experiment.scorer("dev"),
            aligner=experiment.aligner,
            training_targets=targets.take(np.arange(0, len(targets), stride)),
            spelling=words.target.tokens,
        )

    def _texts(self, dev: list[str], held_out: list[str]) -> Texts:
        words = self.data.vocabularies
        marker = words.target_marker
        return Texts(join(dev, marker), join(held_out, marker), words.encode("target", dev))

    @cached_property
    def _pairs(self) -> dict[str, Pairs]:
        return {part: self.data.pairs(part) for part in _PARTS}

    def _profile(self, step: int, model: Path) -> None:
        translator = self.experiment.decoding_engine.translator(model)
        dev, held_out = (self.data.lines(part, "source") for part in _PARTS)
        translations = translator.translate(dev + held_out, self.experiment.beam)
        texts = self._texts(translations[: len(dev)], translations[len(dev) :])
        assert isinstance(translator.model, Teacher) and self._instruments.ranks
        measures = forced_accuracy(translator.model, *self._pairs["dev"], self._instruments.ranks)
        measures |= self._contributions(model)
        self._instruments.publish(self.run, step, texts, measures)

    def _contributions(self, folder: Path) -> Measures:
        analysis = self.experiment.settings.analysis
        if not analysis.contributions:
            return {}
        hardware = replace(self.experiment.hardware, precision="float32")
        model = Translator.load(folder, hardware).model
        assert isinstance(model, Teacher)
        return source_contribution(model, *self._pairs["held-out"], analysis.contribution_sample)


def _profile_in_worker(experiment: Experiment, steps: list[int]) -> None:
    Profiler(experiment).profile(steps)
