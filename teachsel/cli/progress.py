"""Notes, progress bars and the growing table of checkpoints, all on standard error."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)

from teachsel import events
from teachsel.report import table

# Without a terminal, progress is a line in the log this often.
_LOG_EVERY_SECONDS = 60


class _Display(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.console = Console(
            stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True
        )
        name = TextColumn("{task.description}", markup=False)
        self.bars = Progress(
            *(name, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
            console=self.console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
            disable=not self.console.is_interactive,
        )
        self.tasks: dict[str, TaskID] = {}
        self.logged = time.monotonic()
        self.table_started = False

    def emit(self, record: logging.LogRecord) -> None:
        match getattr(record, "event", None):
            case events.Progress() as progress:
                self._advance(progress)
            case events.Profiled(checkpoint, reference):
                # Stages are only known once the curves are whole.
                live = tuple(x for x in table.main(reference) if x.measure != "stage")
                if not self.table_started:
                    self.console.print(table.header(live), table.row(live, reference), sep="\n")
                    self.table_started = True
                self.console.print(table.row(live, checkpoint))
            case _:
                style = "yellow" if record.levelno >= logging.WARNING else None
                self.console.print(record.getMessage(), style=style)

    def _advance(self, progress: events.Progress) -> None:
        task, done, total = progress.task, progress.done, progress.total
        if task not in self.tasks:
            self.tasks[task] = self.bars.add_task(task, total=total)
        self.bars.update(self.tasks[task], completed=done)
        if done == total:
            self.bars.remove_task(self.tasks.pop(task))
        elif self.bars.disable and time.monotonic() - self.logged > _LOG_EVERY_SECONDS:
            self.console.print(f"{task}: {done} of {total}")
            self.logged = time.monotonic()


@contextmanager
def showing_progress() -> Iterator[None]:
    display, level = _Display(), events.logger.level
    events.logger.addHandler(display)
    events.logger.setLevel(logging.DEBUG)
    try:
        with display.bars:
            yield
    finally:
        events.logger.removeHandler(display)
        events.logger.setLevel(level)
