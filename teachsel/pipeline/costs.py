"""About how many seconds a piece of work takes on this machine."""

import time

import torch

from teachsel.cores import cores
from teachsel.engines.hardware import Hardware
from teachsel.engines.shards import SHARD_LINES
from teachsel.pipeline.branches import LONGER, shortened
from teachsel.pipeline.experiment import Experiment
from teachsel.selection.study import ROUND
from teachsel.settings.schema import Search, Training

# Fitted to CPU runs. A model this wide spends half its time outside matrix products.
_HALF_EFFICIENT_WIDTH = 130
_THREAD_SCALING = 0.55
_DECODING_SLOWDOWN, _PRUNED_SHARE = 1.5, 0.55
# Of a pool's decoding, for both its scores and its word order.
_SCORING_SHARE = 0.9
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


class Costs:
    """Arithmetic, at the matrix rate measured now."""

    def __init__(self, experiment: Experiment) -> None:
        self.hardware, self.settings = experiment.hardware, experiment.settings
        self.workers = experiment.workers
        self.prunes = bool(experiment.as_searched.pruning)
        self.summary = experiment.data.summary
        self.cores = 1 if self.hardware.is_gpu else cores()
        self.rate_per_core = _matrix_rate(self.hardware) / self.cores

    def training(self, model: Training, jobs: int) -> float:
        tokens = min(model.batch_tokens, self.summary["tokens"]["target"]) * model.steps
        return self._seconds(model, passes=3 * tokens, jobs=jobs)

    def decoding(self, sentences: int, distilling: bool) -> float:
        jobs = self.workers.count(max(1, sentences // SHARD_LINES)) if distilling else self.cores
        length = 1 + self.summary["tokens"]["target"] / self.summary["pairs"]["train"]
        passes = _DECODING_SLOWDOWN * self.settings.decoding.beam * length * sentences
        passes *= _PRUNED_SHARE if distilling and self.prunes else 1
        return self._seconds(self.settings.teacher, passes / jobs, jobs)

    def pooling(self, sentences: int, checkpoints: int) -> float:
        return (1 + _SCORING_SHARE) * self.decoding(checkpoints * sentences, True)

    def search(self, search: Search) -> float:
        sentences = min(search.sample, self.summary["pairs"]["train"])
        student = self.settings.student
        trials, checkpoints = search.most_trials, search.most_checkpoints
        if search.tries_pools:
            seconds = self.pooling(sentences, checkpoints)
        else:
            seconds = self.decoding(checkpoints * sentences, True)
        if averages := {"auto": 1, "average": checkpoints}.get(search.strategy, 0):
            seconds += self.decoding(averages * sentences, True)
        seconds += self.training(shortened(student, search.trunk_share), 1)
        branch = shortened(student, search.branch_share)
        seconds += sum(self.training(branch, min(ROUND, left)) for left in range(trials, 0, -ROUND))
        if (finalists := min(search.finalists, trials)) > 1:
            seconds += self.training(shortened(student, LONGER * search.branch_share), finalists)
        return seconds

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
        return _STARTUP_SECONDS + self.workers.rounds(jobs) * 2 * weights * passes / rate


def _matrix_rate(hardware: Hardware) -> float:
    size = 4096 if hardware.is_gpu else 768
    matrix = torch.ones(size, size, device=hardware.device, dtype=hardware.dtype)
    times = []
    for _ in range(10):
        started = time.perf_counter()
        (matrix @ matrix)[0, 0].item()
        times.append(time.perf_counter() - started)
    return 2 * size**3 / min(times)
