"""A piece of work that any worker can do."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock


@dataclass(frozen=True)
class Job:
    """`work` publishes `result`."""

    result: Path
    work: Callable[[], None]

    def __call__(self) -> None:
        # A cluster's job can outlive the command that sent it, and meet the next command's.
        lock = self.result.with_name(f".{self.result.name}.lock")
        lock.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock):
            if not self.result.exists():
                self.work()
            lock.unlink(missing_ok=True)
