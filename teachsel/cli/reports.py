"""Commands that profile and report."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import teachsel
from teachsel.cli import options as o
from teachsel.cli.output import print_lines, print_reports
from teachsel.cli.progress import showing_progress
from teachsel.errors import TeachselError
from teachsel.settings.merging import parse_assignments


def report(
    runs: Annotated[list[Path], Argument(help="A run folder, or several to overlay.")],
    as_json: o.Json = False,
    examples: Annotated[bool, Option("--examples", help="Follow sentences across steps.")] = False,
    html: Annotated[Path | None, Option(help="Write the report as one offline page.")] = None,
    csv: Annotated[Path | None, Option(help="Write every checkpoint's numbers.")] = None,
    figures: Annotated[Path | None, Option(help="Write the figures into this folder.")] = None,
    format: Annotated[Literal["pdf", "svg"], Option(help="The figures' format.")] = "pdf",
    _device: o.UnusedDevice = None,
    _seed: o.UnusedSeed = None,
) -> None:
    """Show a run's stages, checkpoints, choice and verdict."""
    reports = [teachsel.load_report(run) for run in runs]
    written = [path for path in (html, csv) if path]
    if html:
        teachsel.write_html(reports, html)
    if csv:
        teachsel.write_csv(reports, csv)
    if figures:
        written += teachsel.write_figures(reports, figures, format)
    if as_json or examples or not (html or csv or figures):
        print_reports(reports, as_json, examples)
    else:
        print_lines(written)


def profile(
    paths: Annotated[
        list[Path],
        Argument(help="A run; or, with --source, a file of translations for each checkpoint."),
    ],
    source: Annotated[Path | None, Option(help="The text that the files translate.")] = None,
    reference: Annotated[Path | None, Option(help="Its human translation.")] = None,
    source_language: Annotated[str | None, Option("-s", help="Source language code.")] = None,
    target_language: Annotated[str | None, Option("-t", help="Target language code.")] = None,
    lm_text: Annotated[Path | None, Option(help="Training targets, for the LMs.")] = None,
    lm: o.OwnLM = None,
    align_corpus: Annotated[Path | None, Option(help="Training corpus, for the aligner.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="The run folder to make.")] = None,
    sets: o.Set = None,
    device: o.Device = None,
    _seed: o.UnusedSeed = None,
    exact: o.Exact = False,
    as_json: o.Json = False,
) -> None:
    """Profile a run's checkpoints, or translations from any toolkit."""
    overrides = parse_assignments(sets or [])
    with showing_progress():
        if source and reference and out:
            run = teachsel.profile_translations(
                paths, source=source, reference=reference, out=out, source_language=source_language,
                target_language=target_language, lm_text=lm_text, align_corpus=align_corpus,
                lm=lm, overrides=overrides,
            )  # fmt: skip
        elif len(paths) > 1 or any((source, reference, out, lm_text, align_corpus)):
            raise TeachselError(
                "Give one run, or translation files with --source, --reference and -o."
            )
        else:
            (run,) = paths
            teachsel.profile(run, overrides=overrides, device=device, exact=exact, lm=lm)
    print_reports([teachsel.load_report(run)], as_json)
