"""The table of commands, and how errors and interruptions reach the user."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import typer

import teachsel
from teachsel import interrupts
from teachsel.cli import exchange, reports, stages, tools
from teachsel.errors import TeachselError

app = typer.Typer(
    help="Find the distilled corpus that makes the best non-autoregressive student.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    *(stages.select, reports.report, stages.distill, stages.prepare, reports.profile),
    *(tools.translate, tools.evaluate, tools.align, tools.lm, tools.recipes),
):
    app.command()(command)


def _add_group(name: str, about: str, **commands: Callable[..., None]) -> None:
    group = typer.Typer(help=about, no_args_is_help=True, rich_markup_mode=None)
    for word, function in commands.items():
        group.command(word)(function)
    app.add_typer(group, name=name)


_add_group(
    "train", "Train one model of a run.", teacher=stages.train_teacher, student=stages.train_student
)
_add_group("import", "Bring checkpoints from another toolkit.", fairseq=exchange.import_fairseq)
_add_group(
    "export",
    "Write a corpus or a model for another toolkit.",
    fairseq=exchange.export_fairseq,
    ctranslate2=exchange.export_ctranslate2,
)

_GO_ON = "Finished work is kept: run the same command again to go on."


class _Stopped(BaseException):
    """Not a KeyboardInterrupt, which Typer would end with no word."""


def _stop(number: int, _: Any) -> NoReturn:
    raise _Stopped(number)


def main() -> None:
    # Importing torch, and lists of words, make millions of objects that are never garbage.
    gc.set_threshold(200_000)
    # Looking through them once more would delay the exit by a third of a second.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        with interrupts.stopped_by(_stop):
            if "TORCHELASTIC_RUN_ID" not in os.environ or teachsel.join_torchrun():
                app(prog_name="teachsel")
    except _Stopped as stopped:
        _leave(f"Stopped. {_GO_ON}", 128 + stopped.args[0])
    except MemoryError:
        _leave(f"Error: Out of memory. {_GO_ON}")
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        _leave(f"Error: {error}" + f". Make room on the disk. {_GO_ON}" * is_full)
    except TeachselError as error:
        _leave(f"Error: {error}")


def _leave(message: str, status: int = 2) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
