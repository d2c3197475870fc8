"""Jobs as a Slurm array, through submitit. One that is pre-empted is queued again, and resumes."""

import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import submitit
from submitit.core.utils import FailedSubmissionError, UncompletedJobError

from teachsel.cores import cores
from teachsel.engines.hardware import tune_process
from teachsel.engines.jobs import Job
from teachsel.errors import TeachselError
from teachsel.settings import schema

_MOST_REQUEUES_ON_TIMEOUT = 100
_DEFAULTS = {"job_name": "teachsel", "time": 24 * 60}
_POLL_SECONDS, _POLLS_PER_QUEUE_CHECK = 1, 30


@dataclass(frozen=True)
class _Requeued(submitit.helpers.Checkpointable):
    job: Job

    def __call__(self) -> str | None:
        """Returns a user's mistake, which submitit would bury in a traceback."""
        tune_process(cores())
        try:
            self.job()
        except (TeachselError, OSError) as error:
            return str(error)
        return None


def run_on_slurm(
    jobs: Sequence[Job], settings: schema.Workers, folder: Path, announce: Callable[[int], None]
) -> None:
    try:
        executor = submitit.SlurmExecutor(folder, max_num_timeout=_MOST_REQUEUES_ON_TIMEOUT)
        executor.update_parameters(
            **_DEFAULTS | {"array_parallelism": settings.most or len(jobs)} | settings.slurm
        )
        pending = executor.submit_array([_Requeued(job) for job in jobs])
    except (RuntimeError, ValueError, FailedSubmissionError) as error:
        raise TeachselError(f"Slurm did not take the jobs: {error}") from None
    polls = count(1)
    try:
        while pending:
            announce(len(pending))
            time.sleep(_POLL_SECONDS)
            all_gone = next(polls) % _POLLS_PER_QUEUE_CHECK == 0 and _left_the_queue(pending[0])
            for finished in [job for job in pending if all_gone or job.done()]:
                pending.remove(finished)
                _check(finished)
    finally:
        for job in pending:
            job.cancel(check=False)
    shutil.rmtree(folder, ignore_errors=True)


def _left_the_queue(job: submitit.Job[str | None]) -> bool:
    """Its whole array. Without Slurm's accounting, submitit never learns that a job has died."""
    array = job.job_id.partition("_")[0]
    queue = subprocess.run(["squeue", "--noheader", "--jobs", array], capture_output=True)
    return not queue.stdout and (queue.returncode == 0 or b"Invalid job id" in queue.stderr)


def _check(job: submitit.Job[str | None]) -> None:
    mistake: str | None = f"It did not finish; see {job.paths.stderr}. Run again to resume."
    if job.done(force_check=True):
        with suppress(UncompletedJobError):
            mistake = job.result()
    if mistake:
        raise TeachselError(f"Slurm job {job.job_id}: {mistake}")
