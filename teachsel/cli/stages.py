"""Commands that work on a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import teachsel
from teachsel.cli import options as o
from teachsel.cli.output import print_lines, print_reports
from teachsel.cli.progress import showing_progress
from teachsel.settings.merging import parse_assignments

if TYPE_CHECKING:
    from teachsel.pipeline.request import Changes, Options


def _changes(sets: o.Set, device: o.Device, seed: o.Seed, exact: bool) -> "Changes":
    overrides = parse_assignments(sets or [])
    return {"overrides": overrides, "device": device, "seed": seed, "exact": exact}


def _options(
    source: o.Source, target: o.Target, dev: o.Dev, test: o.Test, out: o.Out, recipe: o.Recipe,
    profile_only: bool, changes: "Changes",
) -> "Options":  # fmt: skip
    return {
        "source": source, "target": target, "dev": dev, "test": test, "out": out, "recipe": recipe,
        "profile_only": profile_only, **changes,
    }  # fmt: skip


def select(
    corpus: o.Corpus = None, source: o.Source = None, target: o.Target = None, dev: o.Dev = None,
    test: o.Test = None, out: o.Out = None, recipe: o.Recipe = None, sets: o.Set = None,
    device: o.Device = None, seed: o.Seed = None, exact: o.Exact = False,
    profile_only: o.ProfileOnly = False, as_json: o.Json = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the data and plan.")] = False,
) -> None:  # fmt: skip
    """Train a teacher, pick its best checkpoint, distil, and test the choice."""
    changes = _changes(sets, device, seed, exact)
    options = _options(source, target, dev, test, out, recipe, profile_only, changes)
    with showing_progress():
        result = (teachsel.plan if dry_run else teachsel.select)(corpus, **options)
    if isinstance(result, Path):
        print_reports([teachsel.load_report(result)], as_json)
    else:
        print(result)


def prepare(
    corpus: o.Corpus = None, source: o.Source = None, target: o.Target = None, dev: o.Dev = None,
    test: o.Test = None, out: o.Out = None, recipe: o.Recipe = None, sets: o.Set = None,
    device: o.Device = None, seed: o.Seed = None, exact: o.Exact = False,
    profile_only: o.ProfileOnly = False,
) -> None:  # fmt: skip
    """Check, clean, split and segment a corpus into a new run."""
    changes = _changes(sets, device, seed, exact)
    options = _options(source, target, dev, test, out, recipe, profile_only, changes)
    with showing_progress():
        run = teachsel.prepare(corpus, **options)
    print(run)


def train_teacher(
    run: o.Run, sets: o.Set = None, device: o.Device = None, seed: o.Seed = None,
    exact: o.Exact = False,
) -> None:  # fmt: skip
    """Train the run's teacher, profiling each checkpoint."""
    with showing_progress():
        model = teachsel.train_teacher(run, **_changes(sets, device, seed, exact))
    print(model)


def train_student(
    run: o.Run, step: o.Step = None,
    references: Annotated[bool, Option("--references", help="Train on the references.")] = False,
    sets: o.Set = None, device: o.Device = None, seed: o.Seed = None, exact: o.Exact = False,
) -> None:  # fmt: skip
    """Train one student on a checkpoint's translations."""
    with showing_progress():
        changes = _changes(sets, device, seed, exact)
        model = teachsel.train_student(run, step=step, references=references, **changes)
    print(model)


def distill(
    run: o.Run,
    out: Annotated[Path, Option("--out", "-o", help="Prefix of the two text files to write.")],
    step: o.Step = None,
    input: Annotated[
        Path | None, Option("--input", "-i", help="Translate this file, not the training sources.")
    ] = None,
    beam: o.Beam = None, exact: o.Exact = False, device: o.Device = None,
    _seed: o.UnusedSeed = None,
) -> None:  # fmt: skip
    """Write a checkpoint's translations as a plain parallel corpus."""
    with showing_progress():
        files = teachsel.distill(
            run, out, step=step, input=input, beam=beam, exact=exact, device=device
        )
    print_lines(files)
