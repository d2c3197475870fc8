"""The corpus that a method makes of the training sources, or of any text, kept in the run."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from teachsel.formats.text import lines_digest
from teachsel.pipeline.distillation import ensure_distilled
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import engine_inputs
from teachsel.pipeline.locating import chosen_method
from teachsel.pipeline.pooling import Pool
from teachsel.store.files import make_key
from teachsel.store.records import Method
from teachsel.store.run_folder import teacher_name


def chosen_corpus(
    experiment: Experiment,
    step: int | None = None,
    sources: Sequence[str] | None = None,
    one_model: bool = False,
) -> Path:
    method = chosen_method(experiment.run, step, one_model)
    # Nothing that the search measured depends on how one model decodes other text.
    as_searched = bool(experiment.run.search) and (sources is None or method.strategy == "pool")
    return Corpora(experiment, sources, as_searched=as_searched).ensure([method])[0]


class Corpora:
    """The n-best lists of the steps `pooled` are made once, and serve every method within them."""

    def __init__(
        self,
        experiment: Experiment,
        sources: Sequence[str] | None = None,
        pooled: Sequence[int] = (),
        as_searched: bool = True,
    ) -> None:
        self.experiment = experiment.as_searched if as_searched else experiment
        self.sources = experiment.data.text("train", "source") if sources is None else sources
        self.pooled = pooled
        self._pools: dict[Path, Pool] = {}

    def ensure(self, methods: Sequence[Method]) -> list[Path]:
        folders = [self._folder(method) for method in methods]
        missing = {x: method for x, method in zip(folders, methods, strict=True) if not x.exists()}
        if missing:
            with self.experiment.run.timing("distilled"):
                self._make(missing)
        return folders

    def _make(self, missing: dict[Path, Method]) -> None:
        alone = {}
        for folder, method in missing.items():
            if method.strategy == "pool" or (self.pooled and method.strategy == "checkpoint"):
                self._pool(list(self.pooled or method.steps)).write(method, folder)
            else:
                alone[folder] = method.steps
        if alone:
            ensure_distilled(self.experiment, alone, self.sources)

    def _pool(self, steps: list[int]) -> Pool:
        """Kept, as opening one hashes and sorts all its sources."""
        run = self.experiment.run
        home = run.path / "pools" / make_key("pool", 1, steps, run.final_step, self._inputs)
        if home not in self._pools:
            self._pools[home] = Pool(self.experiment, home, steps, self.sources)
        return self._pools[home]

    def _folder(self, method: Method) -> Path:
        run = self.experiment.run
        if method.strategy == "pool":
            key = make_key("pool", 1, method.method.model_dump(), run.final_step, *self._inputs)
        else:
            key = make_key(teacher_name(method.steps), 1, *self._inputs)
        return run.path / "distilled" / key

    @cached_property
    def _inputs(self) -> list[Any]:
        experiment, beam = self.experiment, self.experiment.beam
        search: dict[str, Any] = {
            "size": beam.size,
            "length_penalty": beam.length_penalty,
            "exact": beam.exact,
        }
        if experiment.pruning:
            # The dev set decides whether pruning is allowed.
            search |= {"prune": experiment.pruning, "data": experiment.data.folder.name}
        return [
            experiment.run.info.stages["teacher"],
            search,
            experiment.decoding_hardware.precision,
            lines_digest(self.sources),
            *engine_inputs(experiment.settings, "generate_flags"),
        ]
