"""Commands that need no run."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import teachsel
from teachsel.cli import options as o
from teachsel.cli.output import print_json, print_lines
from teachsel.cli.progress import showing_progress
from teachsel.errors import TeachselError
from teachsel.formats.text import read_lines


def translate(
    model: Annotated[Path, Argument(help="A model folder, or a run for its student.")],
    input: Annotated[
        Path | None, Option("--input", "-i", help="Text to translate. Default: standard input.")
    ] = None,
    beam: o.Beam = None,
    nbest: Annotated[
        int | None, Option(min=1, help="Print this many rows a line: line number, score, text.")
    ] = None,
    passes: Annotated[int | None, Option(min=1, help="A cmlm student's passes.")] = None,
    rerank: Annotated[
        Path | None, Option(help="A teacher, or its run, that chooses among a student's lengths.")
    ] = None,
    exact: o.Exact = False,
    device: o.Device = None,
    _seed: o.UnusedSeed = None,
) -> None:
    """Translate text, one output line for each input line."""
    lines = read_lines(input)
    with showing_progress():
        found = teachsel.translate_n_best(
            model, lines, nbest or 1, beam=beam, passes=passes, rerank=rerank, exact=exact,
            device=device,
        )  # fmt: skip
    if nbest is None:
        print_lines(translations[0].text for translations in found)
        return
    print_lines(
        f"{number}\t{'' if one.score is None else f'{one.score:.4f}'}\t{one.text}"
        for number, translations in enumerate(found, 1)
        for one in translations
    )


def evaluate(
    hypotheses: Annotated[list[Path], Argument(help="Translations; the first is the baseline.")],
    reference: Annotated[Path, Option("--reference", "-r", help="The human translations.")],
    target: Annotated[str, Option("--target", "-t", help="Target language code.")],
    tokenizer: Annotated[str, Option(help="A sacrebleu tokeniser. auto: by language.")] = "auto",
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore case.")] = False,
    extra: Annotated[
        list[str] | None, Option(help="Also: ter, tokenized or compound-split; repeatable.")
    ] = None,
    as_json: o.Json = False,
    seed: Annotated[int | None, Option(help="Seed of the bootstrap. Default: sacrebleu's.")] = None,
    _device: o.UnusedDevice = None,
) -> None:
    """Score translations with BLEU and chrF, and test each against the first."""
    results = teachsel.evaluate(
        reference,
        hypotheses,
        target,
        tokenizer=tokenizer,
        lowercase=lowercase,
        extra=extra or [],
        seed=seed,
    )
    if as_json:
        print_json([asdict(result) for result in results])
        return
    print(f"{'BLEU':>6} {'chrF':>6} {'p':>6}  system")
    for result in results:
        p_value = "-" if result.p_value is None else f"{result.p_value:.3f}"
        print(f"{result.bleu:6.2f} {result.chrf:6.2f} {p_value:>6}  {result.system}")
    print(results[0].signature)
    for name in results[0].extra_scores:
        print(f"\n{name}")
        print_lines(f"{result.extra_scores[name]:6.2f}  {result.system}" for result in results)


def align(
    source_file: Path,
    target_file: Path,
    reverse: Annotated[bool, Option("--reverse", help="At most one link a source word.")] = False,
    symmetrize: Annotated[bool, Option("--symmetrize", help="grow-diag-final-and.")] = False,
    _device: o.UnusedDevice = None,
    _seed: o.UnusedSeed = None,
) -> None:
    """Align whitespace-separated tokens with fast_align's model."""
    if reverse and symmetrize:
        raise TeachselError("Give --reverse or --symmetrize, not both.")
    with showing_progress():
        links = teachsel.align_to_arrays(
            source_file,
            target_file,
            "symmetric" if symmetrize else "reverse" if reverse else "forward",
        )
    sys.stdout.writelines(links.pharaoh())


def lm(
    text: Annotated[Path, Argument(help="Training text of whitespace-separated tokens.")],
    score: Annotated[Path | None, Option(help="Print each line's log10 probabilities.")] = None,
    arpa: Annotated[Path | None, Option(help="Write a model in the ARPA format.")] = None,
    order: Annotated[int, Option(min=1, max=10, help="The order of the ARPA model.")] = 5,
    _device: o.UnusedDevice = None,
    _seed: o.UnusedSeed = None,
) -> None:
    """Estimate modified Kneser-Ney language models, as KenLM does."""
    if not (score or arpa):
        raise TeachselError("Give --score FILE, --arpa OUT, or both.")
    lines = read_lines(score) if score else []
    with showing_progress():
        models = teachsel.LanguageModels(text, max(order, 5) if score else order)
        if arpa:
            models.write_arpa(arpa, order)
        scores = models.score(lines) if score else {}
    if score:
        print("\t".join(f"order{n}" for n in scores))
        rows = zip(*scores.values(), strict=True)
        print_lines("\t".join(f"{value:.6f}" for value in row) for row in rows)


def recipes(
    name: Annotated[str | None, Argument(help="A shipped recipe or a TOML file.")] = None,
    _device: o.UnusedDevice = None,
    _seed: o.UnusedSeed = None,
) -> None:
    """List the recipes, or print one with every setting explained."""
    if name:
        print(teachsel.explain_recipe(name))
    else:
        print_lines(f"{name:<12} {about}" for name, about in teachsel.list_recipes().items())
