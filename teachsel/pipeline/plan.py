"""What `select` will do, and about how long each stage takes on this machine."""

import math
import time
from dataclasses import dataclass

import torch

from teachsel.cores import cores
from teachsel.engines.hardware import Hardware
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.search import searches_with_students, shortened
from teachsel.settings.schema import Training
from teachsel.training.schedule import checkpoint_steps

# Fitted to CPU runs. A model this wide spends half its time outside matrix products.
_HALF_EFFICIENT_WIDTH = 130
_THREAD_SCALING = 0.55
_DECODING_SLOWDOWN, _PRUNED_SHARE = 1.5, 0.55
# Beside a Transformer of the same settings; see docs/performance.md.
_RELATIVE_COST = {
    "decoder-only": 1.4,
    "lstm": 1.2,
    "lstm2d": 4.3,
    "vanilla": 1.1,
    "glat": 1.4,
    "ctc": 1.5,
}
_FAIRSEQ_SLOWDOWN = 1.5
_STARTUP_SECONDS = 5


@dataclass(frozen=True)
class Stage:
    name: str
    work: str
    seconds: float
    done: bool


def make_plan(experiment: Experiment) -> list[Stage]:
    settings, run, pairs = experiment.settings, experiment.run, experiment.data.summary["pairs"]
    teacher, student, search = settings.teacher, settings.student, settings.search
    costs = _Costs(experiment)
    profiles = len(checkpoint_steps(teacher))
    profiling = costs.decoding(profiles * (pairs["dev"] + pairs["held-out"]), False)
    stages = [
        Stage(
            "teacher",
            f"{teacher.steps:,} updates, {profiles} profiles",
            costs.training(teacher, jobs=1) + profiling,
            teacher.steps in run.checkpoints,
        )
    ]
    seeds = 0 if search.profile_only else settings.verdict.seeds
    sampled = search.sample < pairs["train"]
    if searches_with_students(settings):
        trunk, branch = (shortened(student, x) for x in (search.trunk_share, search.branch_share))
        decoded = (search.shortlist or search.trials) * min(search.sample, pairs["train"])
        seconds = costs.decoding(decoded, True) + costs.training(trunk, jobs=1)
        seconds += costs.training(branch, jobs=search.trials)
        work = f"a trunk student and up to {search.trials} branches"
        stages.append(Stage("search", work, seconds, run.search is not None))
    if sampled or not searches_with_students(settings):
        decoded = (2 if seeds else 1) * pairs["train"]
        seconds = costs.decoding(decoded, True)
        stages.append(Stage("distill", f"{decoded:,} sentences", seconds, run.student is not None))
    if not search.profile_only:
        count = 3 * seeds or 1
        work = f"{f'up to {count} students' if seeds else 'one'} of {student.steps:,} updates"
        done = (run.verdict if seeds else run.student) is not None
        stages.append(
            Stage("verdict" if seeds else "student", work, costs.training(student, count), done)
        )
    return stages


def describe_plan(stages: list[Stage], hardware: Hardware) -> str:
    rows = [(s.name, s.work, "done" if s.done else _duration(s.seconds)) for s in stages]
    left = sum(stage.seconds for stage in stages if not stage.done)
    rows.append(("total", "a rough estimate", _duration(left)))
    lines = (f"  {name:<8} {work:<42} {cost:>8}" for name, work, cost in rows)
    return "\n".join([f"Plan, on {hardware}:", *lines])


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class _Costs:
    """Arithmetic, at the matrix rate measured now."""

    def __init__(self, experiment: Experiment) -> None:
        self.hardware, self.settings = experiment.hardware, experiment.settings
        self.workers, self.prunes = experiment.workers, bool(experiment.pruning)
        self.summary = experiment.data.summary
        self.cores = 1 if self.hardware.is_gpu else cores()
        self.rate_per_core = _matrix_rate(self.hardware) / self.cores

    def training(self, model: Training, jobs: int) -> float:
        tokens = min(model.batch_tokens, self.summary["tokens"]["target"]) * model.steps
        return self._seconds(model, passes=3 * tokens, jobs=jobs)

    def decoding(self, sentences: int, distilling: bool) -> float:
        jobs = self.workers.count(max(1, sentences // 10_000)) if distilling else self.cores
        length = 1 + self.summary["tokens"]["target"] / self.summary["pairs"]["train"]
        passes = _DECODING_SLOWDOWN * self.settings.decoding.beam * length * sentences
        passes *= _PRUNED_SHARE if distilling and self.prunes else 1
        return self._seconds(self.settings.teacher, passes / jobs, jobs)

    def _seconds(self, model: Training, passes: float, jobs: int) -> float:
        """For `jobs` jobs that each take `passes` tokens forward through the model."""
        feed_forward = 2 * model.dim * model.ffn_dim
        weights = model.encoder_layers * (4 * model.dim**2 + feed_forward)
        weights += model.decoder_layers * (8 * model.dim**2 + feed_forward)
        weights += model.dim * self.summary["vocabulary"]["target"]
        workers = self.workers.count(jobs)
        rate = self.rate_per_core * max(1, self.cores // workers) ** _THREAD_SCALING
        rate *= model.dim / (model.dim + _HALF_EFFICIENT_WIDTH)
        rate /= _RELATIVE_COST.get(model.arch, 1)
        rate /= _FAIRSEQ_SLOWDOWN if self.settings.engine == "fairseq" else 1
        return _STARTUP_SECONDS + math.ceil(jobs / workers) * 2 * weights * passes / rate


def _matrix_rate(hardware: Hardware) -> float:
    size = 4096 if hardware.is_gpu else 768
    matrix = torch.ones(size, size, device=hardware.device, dtype=hardware.dtype)
    times = []
    for _ in range(10):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)
