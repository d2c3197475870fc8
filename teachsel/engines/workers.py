"""Independent jobs side by side. On a CPU, a process to a core beats all cores on one job."""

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
            available = min(cores(), self.settings.most or _MOST_CPU_WORKERS)
        return max(1, min(jobs, available, self.settings.most or jobs))

    def run(self, name: str, jobs: Sequence[Job]) -> None:
        """Pass finished jobs too: their number sets the thread count, which moves last bits."""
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

            run_in_processes(left, workers, self.hardware.is_gpu, announce)
        else:
            for done, job in enumerate(left):
                announce(len(left) - done)
                job()
        announce(0)
