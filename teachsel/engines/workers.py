"""Independent jobs side by side. On a CPU, a process to a core beats all cores on one job."""

import logging
import logging.handlers
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from queue import Empty
from typing import Any

import loky
from loky.backend import get_context

from teachsel import events
from teachsel.cores import cores
from teachsel.engines.hardware import Hardware, tune_process
from teachsel.errors import TeachselError

# Each worker holds its own torch and model, so memory sets a limit.
_MOST_WORKERS = 8


def worker_count(jobs: int, hardware: Hardware) -> int:
    return 1 if hardware.is_gpu else max(1, min(jobs, cores(), _MOST_WORKERS))


def run_jobs(name: str, jobs: Sequence[Callable[[], None]], hardware: Hardware) -> None:
    """Pass finished jobs too: their number sets the thread count, which can change last bits."""
    workers = worker_count(len(jobs), hardware)
    if workers == 1:
        for done, job in enumerate(jobs):
            events.announce(events.Progress(name, done, len(jobs)))
            job()
    else:
        _run_in_processes(name, jobs, workers)
    events.announce(events.Progress(name, len(jobs), len(jobs)))


def _run_in_processes(name: str, jobs: Sequence[Callable[[], None]], workers: int) -> None:
    # loky restarts a worker whose memory has grown. That is nothing for a user to fix.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")
    records = get_context().Queue()
    arguments = (records, cores() // workers, os.getpid())
    pool = loky.ProcessPoolExecutor(workers, initializer=_start_worker, initargs=arguments)
    try:
        pending = {pool.submit(job) for job in jobs}
        while pending:
            events.announce(events.Progress(name, len(jobs) - len(pending), len(jobs)))
            done, pending = wait(pending, timeout=0.25)
            _forward(records)
            for future in done:
                future.result()
        pool.shutdown()
        _forward(records)
    except loky.BrokenProcessPool:
        raise TeachselError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume; "
            "a lower OMP_NUM_THREADS starts fewer workers."
        ) from None
    finally:
        pool.shutdown(kill_workers=True)


def _forward(records: Any) -> None:
    while True:
        try:
            record = records.get_nowait()
        except Empty:
            return
        if events.logger.isEnabledFor(record.levelno):
            events.logger.handle(record)


def _start_worker(records: Any, threads: int, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    events.logger.addHandler(logging.handlers.QueueHandler(records))
    events.logger.setLevel(logging.DEBUG)
    tune_process(threads)


def _exit_with(parent: int) -> None:
    """An orphan would go on writing in the run folder after its lock is released."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
