"""How much of a difference in FRS between two checkpoints is the sample's or the aligner's.

    python tests/benchmarks/frs_noise.py RUN...

The difference is the final checkpoint's FRS minus that of the first checkpoint of stage 3.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import teachsel
from teachsel.analysis.aligned import FixedAligner
from teachsel.analysis.reordering import sentence_scores
from teachsel.analysis.tokenizers import choose_tokenizer
from teachsel.corpus.dataset import Dataset
from teachsel.formats.text import read_lines
from teachsel.store.run_folder import RunFolder, step_name

TENSIONS = (0.1, 4, 14)


def frs(aligner, sources, translations):
    pairs = aligner.align(sources, translations)
    return np.array([sentence_scores(p.links, len(p.source))[0] for p in pairs], dtype=float)


def between_halves(values):
    """The root mean square gap between the means of two disjoint halves of the sample."""
    random = np.random.default_rng(0)
    splits = (np.array_split(random.permutation(values), 2) for _ in range(500))
    return np.sqrt(np.mean([(np.nanmean(a) - np.nanmean(b)) ** 2 for a, b in splits]))


def study(path):
    run, report = RunFolder.open(path), teachsel.load_report(path)
    data = Dataset(run.result("data"))
    training = [data.joined("train", side) for side in ("source", "target")]
    tokenizers = tuple(map(choose_tokenizer, report.languages, training))
    sources = data.joined("held-out", "source")
    steps = [next(p.step for p in report.checkpoints if p.stage == 3), report.final_step]
    texts = [read_lines(run.result("profile") / step_name(s) / "held-out.txt") for s in steps]

    def show(name, aligners):
        early, late = (frs(a, sources, text) for a, text in zip(aligners, texts, strict=True))
        print(f"  {name:44} FRS {np.nanmean(late):.3f}, difference {np.nanmean(late - early):+.4f}")
        return early, late

    print(f"{path}: step {steps[0]} to {steps[1]}, {len(sources)} sentences")
    fixed = FixedAligner(*training, tokenizers)
    model = fixed.model
    early, late = show(
        f"fixed, tensions {model.forward.tension:.1f} and {model.reverse.tension:.1f}", [fixed] * 2
    )
    print(
        f"  halves: FRS {between_halves(late):.4f}, difference {between_halves(late - early):.4f}"
    )
    for tension in TENSIONS:
        model.forward, model.reverse = (
            replace(a, tension=tension) for a in (model.forward, model.reverse)
        )
        show(f"fixed, aligning with tension {tension}", [fixed] * 2)
    for half in (0, 1):
        aligner = FixedAligner(*(side[half::2] for side in training), tokenizers)
        show(f"fixed, trained on half {half + 1} of the corpus", [aligner] * 2)
    show(
        "refitted on each checkpoint's output",
        [FixedAligner(sources, t, tokenizers) for t in texts],
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        study(Path(argument))
