"""A run that is open for work: its folder, settings, data and hardware."""

from dataclasses import dataclass, replace
from functools import cached_property

from teachsel.analysis.aligned import FixedAligner, training_sample
from teachsel.analysis.quality import Scorer
from teachsel.analysis.tokenizers import choose_tokenizer
from teachsel.corpus.dataset import Dataset
from teachsel.corpus.vocabularies import SIDES
from teachsel.engines.engine import Engine
from teachsel.engines.fairseq.engine import FairseqEngine
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.native import NativeEngine
from teachsel.engines.translator import Beam
from teachsel.engines.workers import Workers
from teachsel.formats.segmented import join
from teachsel.settings.merging import Values, changed
from teachsel.settings.schema import Settings
from teachsel.store.run_folder import RunFolder


@dataclass(frozen=True)
class Experiment:
    run: RunFolder
    settings: Settings
    hardware: Hardware

    @cached_property
    def data(self) -> Dataset:
        return Dataset(self.run.result("data"))

    @property
    def languages(self) -> tuple[str, str]:
        return str(self.settings.corpus.source), str(self.settings.corpus.target)

    @property
    def teacher(self) -> Blueprint:
        return Blueprint(self.settings.teacher, self.data.vocabularies)

    @property
    def beam(self) -> Beam:
        """Without pruning, which only distillation may use."""
        decoding = self.settings.decoding
        return Beam(decoding.beam, decoding.length_penalty, decoding.exact)

    @property
    def pruning(self) -> float:
        decoding = self.settings.decoding
        return 0 if decoding.exact or self.settings.engine != "native" else decoding.prune

    @property
    def as_searched(self) -> "Experiment":
        """Pruning would leave gaps in a pool's lists, and its rivals must be decoded alike."""
        tries_pools = self.settings.search.tries_pools
        return self.with_settings({"decoding.prune": 0}) if tries_pools else self

    @property
    def decoding_hardware(self) -> Hardware:
        exact = self.settings.decoding.exact
        return replace(self.hardware, precision="float32") if exact else self.hardware

    @property
    def training_engine(self) -> Engine:
        return self._engine(self.hardware)

    @property
    def decoding_engine(self) -> Engine:
        return self._engine(self.decoding_hardware)

    def _engine(self, hardware: Hardware) -> Engine:
        if self.settings.engine == "fairseq":
            return FairseqEngine(hardware, self.settings.fairseq)
        return NativeEngine(hardware)

    @property
    def workers(self) -> Workers:
        return Workers(self.hardware, self.settings.workers, self.run.path / "slurm")

    @cached_property
    def tokenizers(self) -> tuple[str, str]:
        """For the source's words, and for the target's words and BLEU."""
        source, target = self.languages
        requested = self.settings.scoring.tokenizer
        return (
            choose_tokenizer(source, self.data.joined("dev", "source")),
            choose_tokenizer(target, self.data.joined("dev", "target"), requested),
        )

    def scorer(self, part: str) -> Scorer:
        references = self.data.joined(part, "target")
        return Scorer(references, self.tokenizers[1], self.settings.data.lowercase)

    @cached_property
    def aligner(self) -> FixedAligner:
        text, marker = self.data.text, self.data.vocabularies.marker
        source, target = (join(training_sample(text("train", x)), marker(x)) for x in SIDES)
        return FixedAligner(source, target, self.tokenizers)

    def with_settings(self, values: Values) -> "Experiment":
        """For part of one command: the run's stored settings stay."""
        return replace(self, settings=changed(self.settings, values))

    def for_worker(self) -> "Experiment":
        """Without cached values, which a worker need not be sent."""
        return replace(self)
