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
    from teachsel.pipeline.request import Changes


def changes(sets: o.Set, device: o.Device, seed: o.Seed, exact: bool, lm: o.OwnLM) -> "Changes":
    overrides = parse_assignments(sets or [])
    return {"overrides": overrides, "device": device, "seed": seed, "exact": exact, "lm": lm}


def select(
    corpus: o.Corpus = None, source: o.Source = None, target: o.Target = None, dev: o.Dev = None,
    test: o.Test = None, unseen: o.Unseen = None, extra: o.Extra = None, out: o.Out = None,
    recipe: o.Recipe = None, sets: o.Set = None, lm: o.OwnLM = None, device: o.Device = None,
    seed: o.Seed = None, exact: o.Exact = False, profile_only: o.ProfileOnly = False,
    strategy: o.Strategy = None, budget: o.Budget = None, as_json: o.Json = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only check the data and plan.")] = False,
) -> None:  # fmt: skip
    """Train a teacher, find the corpus that teaches best, and test the choice."""
    with showing_progress():
        result = (teachsel.plan if dry_run else teachsel.select)(
            corpus, source=source, target=target, dev=dev, test=test, unseen=unseen, extra=extra,
            out=out, recipe=recipe, profile_only=profile_only, strategy=strategy, budget=budget,
            **changes(sets, device, seed, exact, lm),
        )  # fmt: skip
    if isinstance(result, Path):
        print_reports([teachsel.load_report(result)], as_json)
    else:
        print(result)


def prepare(
    corpus: o.Corpus = None, source: o.Source = None, target: o.Target = None, dev: o.Dev = None,
    test: o.Test = None, unseen: o.Unseen = None, extra: o.Extra = None, out: o.Out = None,
    recipe: o.Recipe = None, sets: o.Set = None, lm: o.OwnLM = None, device: o.Device = None,
    seed: o.Seed = None, exact: o.Exact = False, profile_only: o.ProfileOnly = False,
    strategy: o.Strategy = None, budget: o.Budget = None,
) -> None:  # fmt: skip
    """Check, clean, split and segment a corpus into a new run."""
    with showing_progress():
        run = teachsel.prepare(
            corpus, source=source, target=target, dev=dev, test=test, unseen=unseen, extra=extra,
            out=out, recipe=recipe, profile_only=profile_only, strategy=strategy, budget=budget,
            **changes(sets, device, seed, exact, lm),
        )  # fmt: skip
    print(run)


def train_teacher(
    run: o.Run, sets: o.Set = None, device: o.Device = None, seed: o.Seed = None,
    exact: o.Exact = False, lm: o.OwnLM = None,
) -> None:  # fmt: skip
    """Train the run's teacher, profiling each checkpoint."""
    with showing_progress():
        model = teachsel.train_teacher(run, **changes(sets, device, seed, exact, lm))
    print(model)


def train_student(
    run: o.Run, step: o.Step = None,
    references: Annotated[bool, Option("--references", help="Train on the references.")] = False,
    sets: o.Set = None, device: o.Device = None, seed: o.Seed = None, exact: o.Exact = False,
) -> None:  # fmt: skip
    """Train one student on the selected corpus, or on a checkpoint's translations."""
    with showing_progress():
        model = teachsel.train_student(
            run, step=step, references=references, overrides=parse_assignments(sets or []),
            device=device, seed=seed, exact=exact,
        )  # fmt: skip
    print(model)


def distill(
    run: o.Run,
    out: Annotated[Path, Option("--out", "-o", help="Prefix of the two text files to write.")],
    step: o.Step = None,
    input: Annotated[
        Path | None, Option("--input", "-i", help="Translate this file, not the training sources.")
    ] = None,
    back_translation: Annotated[
        bool, Option("--back-translation", help="Write a corpus for the opposite direction.")
    ] = False,
    tag: Annotated[str | None, Option(help="Start each back-translation with this word.")] = None,
    beam: o.Beam = None, exact: o.Exact = False, device: o.Device = None,
    _seed: o.UnusedSeed = None,
) -> None:  # fmt: skip
    """Write the selected corpus, or a checkpoint's translations, as plain parallel text."""
    with showing_progress():
        files = teachsel.distill(
            run, out, step=step, input=input, beam=beam, exact=exact, device=device,
            back_translation=back_translation, tag=tag,
        )  # fmt: skip
    print_lines(files)
