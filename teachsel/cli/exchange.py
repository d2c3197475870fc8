"""Commands that exchange models and corpora with other toolkits."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import teachsel
from teachsel.cli import options as o
from teachsel.cli.progress import showing_progress
from teachsel.cli.stages import changes

Out = Annotated[Path, Option("--out", "-o", help="A new or empty folder.")]
_ONCE_OR_TWICE = "that made the data-bin; repeat it if the target has its own."


def import_fairseq(
    checkpoints: Annotated[Path, Argument(help="One checkpoint, or a folder of them.")],
    data: Annotated[Path, Option(help="The data-bin that it was trained on.")],
    out: Out,
    bpe_codes: Annotated[list[Path] | None, Option(help=f"Codes {_ONCE_OR_TWICE}")] = None,
    sentencepiece: Annotated[list[Path] | None, Option(help=f"A model {_ONCE_OR_TWICE}")] = None,
    source: o.Source = None, target: o.Target = None,
    dev: Annotated[Path | None, Option(help="Dev set. Default: the valid split.")] = None,
    test: Annotated[Path | None, Option(help="Test set. Default: the test split.")] = None,
    unseen: o.Unseen = None, recipe: o.Recipe = None, sets: o.Set = None, lm: o.OwnLM = None,
    device: o.Device = None, seed: o.Seed = None, exact: o.Exact = False,
) -> None:  # fmt: skip
    """Make a model folder of one checkpoint, or a run of a folder of them."""
    with showing_progress():
        made = teachsel.import_fairseq(
            checkpoints, data, out=out, source=source, target=target, dev=dev, test=test,
            unseen=unseen, recipe=recipe, bpe_codes=bpe_codes, sentencepiece=sentencepiece,
            **changes(sets, device, seed, exact, lm),
        )  # fmt: skip
    print(made)


def export_fairseq(
    run: Annotated[Path, Argument(help="A run, or a model folder.")],
    out: Out, step: o.Step = None, device: o.Device = None, _seed: o.UnusedSeed = None,
) -> None:  # fmt: skip
    """Write a run's distilled corpus as a data-bin, or a model as a checkpoint."""
    with showing_progress():
        made = teachsel.export_fairseq(run, out, step=step, device=device)
    print(made)


def export_ctranslate2(
    model: Annotated[Path, Argument(help="A Transformer teacher's folder, or its run.")],
    out: Out, step: o.Step = None, _device: o.UnusedDevice = None, _seed: o.UnusedSeed = None,
) -> None:  # fmt: skip
    """Write a teacher as a CTranslate2 model, with its tokeniser."""
    with showing_progress():
        made = teachsel.export_ctranslate2(model, out, step=step)
    print(made)
