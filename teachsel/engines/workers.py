"""Independent jobs side by side. On a CPU, a process to a core beats all cores on one job."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from teachsel import events
from teachsel.cores import cores
from teachsel.engines.hardware import Hardware
from teachsel.engines.jobs import Job
from teachsel.settings import schema
from teachsel.training import team

# Each worker holds its own torch and model, so memory sets a limit.
_MOST_CPU_WORKERS = 8


@dataclass(frozen=True)
class Workers:
    """`scratch` is a folder that all of them can reach."""

    hardware: Hardware
    settings: schema.Workers
    scratch: Path

    def count(self, jobs: int) -> int:
        if team.size() > 1:
            return 1
        if self.settings.backend == "slurm":
            available = self.settings.most or jobs
        elif self.hardware.is_gpu:
            available = torch.cuda.device_count() if self.hardware.device.index is None else 1
        else:
            available = min(cores(), self._most_on_cpus)
        return max(1, min(jobs, available, self.settings.most or jobs))

    def rounds(self, long_jobs: int) -> float:
        """How long they take together, if each takes 1."""
        rounds = long_jobs / self.count(long_jobs)
        return rounds if self._shares_cores(long_jobs) else math.ceil(rounds)

    def run(self, name: str, jobs: Sequence[Job], are_long: bool = False) -> None:
        """Pass finished jobs too: their number sets the thread count, which moves last bits.

        Only long jobs repay the start of a process that shares the cores.
        """
        workers, left = self.count(len(jobs)), [job for job in jobs if not job.result.exists()]

        def announce(unfinished: int) -> None:
            events.announce(events.Progress(name, len(jobs) - unfinished, len(jobs)))

        if not left:
            return
        if self.settings.backend == "slurm" and team.size() == 1:
            from teachsel.engines.slurm import run_on_slurm  # needs an extra

            run_on_slurm(left, self.settings, self.scratch, announce)
        elif workers > 1:
            from teachsel.engines.processes import run_in_processes  # slow to import

            extra = int(are_long and self._shares_cores(len(left)))
            run_in_processes(left, workers, extra, self.hardware.is_gpu, announce)
        else:
            for done, job in enumerate(left):
                announce(len(left) - done)
                job()
        announce(0)

    @property
    def _most_on_cpus(self) -> int:
        return self.settings.most or _MOST_CPU_WORKERS

    def _shares_cores(self, jobs: int) -> bool:
        """Whether a job that would run last and alone starts with the first ones instead."""
        workers = self.count(jobs)
        on_cpus = self.settings.backend == "local" and not self.hardware.is_gpu
        return on_cpus and jobs % workers == 1 and workers < self._most_on_cpus
