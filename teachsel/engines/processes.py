"""Jobs in local processes, one to a GPU or to a share of the cores."""

import logging
import logging.handlers
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from queue import Empty
from typing import Any

import loky
import torch
from loky.backend import get_context

from teachsel import events, interrupts
from teachsel.cores import cores
from teachsel.engines.hardware import tune_process
from teachsel.engines.jobs import Job
from teachsel.errors import TeachselError

_SECONDS_TO_SAVE = 20


def run_in_processes(
    jobs: Sequence[Job], workers: int, extra: int, on_gpus: bool, announce: Callable[[int], None]
) -> None:
    """`extra` more jobs start with the first ones, and are not replaced when they end."""
    # loky restarts a worker whose memory has grown. That is nothing for a user to fix.
    warnings.filterwarnings("ignore", "A worker (was restarted|stopped)", module="loky")
    records, stop = get_context().Queue(), get_context().Semaphore(0)
    shared = records, stop, os.getpid(), max(1, cores() // workers)
    pools = [
        loky.ProcessPoolExecutor(1, initializer=_start, initargs=(*shared, i if on_gpus else None))
        for i in range(min(workers + extra, len(jobs)))
    ]
    waiting, idle = list(reversed(jobs)), list(pools)
    running: dict[Future[None], Any] = {}
    try:
        while waiting or running:
            while waiting and idle:
                pool = idle.pop()
                running[pool.submit(_work, waiting.pop())] = pool
            announce(len(waiting) + len(running))
            for future in wait(running, 0.25, FIRST_COMPLETED).done:
                pool = running.pop(future)
                if len(running) + len(idle) < workers:
                    idle.append(pool)
                future.result()
            _forward(records)
    except loky.BrokenProcessPool:
        raise TeachselError(
            "A worker process died, perhaps for lack of memory. Run the command again to resume; "
            "--set workers.most=N starts fewer."
        ) from None
    finally:
        try:
            for _ in pools:
                stop.release()
            wait(running, _SECONDS_TO_SAVE)
            _forward(records)
        finally:
            for pool in pools:
                pool.shutdown(kill_workers=True)


def _forward(records: Any) -> None:
    while True:
        try:
            record = records.get_nowait()
        except Empty:
            return
        if events.logger.isEnabledFor(record.levelno):
            events.logger.handle(record)


_told_to_stop = threading.Event()


def _start(records: Any, stop: Any, parent: int, threads: int, gpu: int | None) -> None:
    for number in interrupts.SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_watch, args=(stop, parent), daemon=True).start()
    events.logger.addHandler(logging.handlers.QueueHandler(records))
    events.logger.setLevel(logging.DEBUG)
    tune_process(threads)
    if gpu is not None:
        torch.cuda.set_device(gpu)


def _work(job: Job) -> None:
    """Only the parent reports a stop. A second signal must not cut the saving short."""

    def stop(*_: Any) -> None:
        for number in interrupts.SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        raise TeachselError("A worker was told to stop. Run the command again to resume.")

    with interrupts.stopped_by(stop):
        if not _told_to_stop.is_set():
            job()


def _watch(stop: Any, parent: int) -> None:
    """Pass the parent's wish to stop on to the job, and leave no orphan if the parent is killed."""
    while os.getppid() == parent:
        time.sleep(0.1)
        if not _told_to_stop.is_set() and stop.acquire(False):
            _told_to_stop.set()
            os.kill(os.getpid(), signal.SIGTERM)
    os._exit(1)
