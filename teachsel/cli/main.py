"""The table of commands, and how errors reach the user."""

import io
import sys

import typer

from teachsel.cli import reports, stages, tools
from teachsel.errors import TeachselError

app = typer.Typer(
    help="Find the teacher checkpoint that makes the best non-autoregressive student.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
train = typer.Typer(help="Train one model of a run.", no_args_is_help=True, rich_markup_mode=None)
train.command("teacher")(stages.train_teacher)
train.command("student")(stages.train_student)
app.add_typer(train, name="train")
for command in (
    *(stages.select, reports.report, stages.distill, stages.prepare, reports.profile),
    *(tools.translate, tools.evaluate, tools.align, tools.lm, tools.recipes),
):
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        app(prog_name="teachsel")
    except (TeachselError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
