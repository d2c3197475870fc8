"""The four teachers' training curves, and the students on three corpora. Resumable.

    python tests/benchmarks/architectures_study.py ENJA_FOLDER WORK_FOLDER

Every model has the default settings and one seed. The search is among single checkpoints, unpruned.
"""

import shutil
import sys
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt

import teachsel
from teachsel.analysis.intervals import paired_change
from teachsel.analysis.quality import Scorer
from teachsel.formats.text import read_lines
from teachsel.store.files import read_json
from teachsel.store.run_folder import RunFolder

# lstm2d's width gives it about as many parameters as the others.
TEACHERS = {
    "transformer": {},
    "decoder-only": {},
    "lstm": {},
    "lstm2d": {"teacher.hidden_dim": 192},
}
SEARCH = {"search.strategy": "checkpoint", "search.scored": 0, "search.finalists": 1}
STUDENTS = ("vanilla", "glat", "ctc", "cmlm")
CURVES = {"BLEU": "bleu", "5-gram LM score": "lm.5", "Fuzzy reordering score": "frs"}


def teachers(corpus, work):
    options = {"source": "en", "target": "ja", "dev": corpus / "dev", "test": corpus / "test"}
    figure, panels = plt.subplots(
        1, len(CURVES), figsize=(11, 3.2), sharex=True, layout="constrained"
    )
    for arch, changes in TEACHERS.items():
        overrides = {"teacher.arch": arch, "decoding.prune": 0, **SEARCH, **changes}
        if not (work / arch).exists():
            teachsel.prepare(corpus / "train", out=work / arch, overrides=overrides, **options)
        teachsel.train_teacher(work / arch)
        report = teachsel.load_report(work / arch)
        last = report.checkpoints[-1]
        print(
            arch,
            f"BLEU {last.bleu:.1f} LM {last.lm['5']:.2f} FRS {last.frs:.3f}",
            f"Kendall {last.kendall:.3f}",
        )
        print(
            "  stages from",
            [boundary.step for boundary in report.boundaries],
            "FRS against the Transformer",
            _frs_gap(work, arch),
        )
        for panel, measure in zip(panels, CURVES.values(), strict=True):
            shown = [x for x in report.checkpoints if measure != "frs" or x.stage > 1]
            panel.semilogx(
                [x.step for x in shown], [x.numbers()[measure] for x in shown], ".-", label=arch
            )
    for panel, (title, measure) in zip(panels, CURVES.items(), strict=True):
        panel.set(title=title, xlabel="step")
        if level := report.reference.numbers().get(measure):
            panel.axhline(level, color="grey", linestyle="--")
    panels[0].legend()
    figure.savefig(work / "teachers.png", dpi=90)


def _frs_gap(work, arch):
    finals = (
        max(RunFolder.open(work / x).result("profile").glob("step-*"))
        for x in ("transformer", arch)
    )
    return paired_change(*(read_json(final / "sentences.json")["frs"] for final in finals))


def students(work):
    for arch in STUDENTS:
        if not (work / arch).exists():
            shutil.copytree(work / "transformer", work / arch)
        teachsel.select(work / arch, overrides={"student.arch": arch, "verdict.seeds": 1})
        report = teachsel.load_report(work / arch)
        verdict, student = report.verdict, report.student
        print(
            arch,
            f"references {verdict.raw_bleu:.2f} final {verdict.final_bleu:.2f}",
            f"step {report.selected.steps} {verdict.selected_bleu:.2f}",
        )
        print(f"  repeated {student.repeated_share:.1%} length error {student.length_error:.1%}")
        print(f"  length ratio {student.length_ratio:.2f}")
    data = RunFolder.open(work / "ctc").result("data")
    source, references = (read_lines(data / f"test.{side}") for side in ("source", "target"))
    final = RunFolder.open(work / "ctc").final_step
    if not (work / "glancing").exists():
        shutil.copytree(work / "transformer", work / "glancing")
    changes = {"student.arch": "ctc", "student.glancing": True}
    variants = {
        "ctc with glancing": (
            teachsel.train_student(work / "glancing", step=final, overrides=changes),
            {},
        )
    }
    for arch in ("vanilla", "glat", "cmlm"):
        (scored,) = RunFolder.open(work / arch).result("verdict").glob(f"step-{final:06}-*")
        model = work / arch / "students" / scored.stem
        variants[f"{arch}, 5 lengths, reranked"] = model, {"beam": 5, "rerank": work / arch}
    for name, (model, options) in variants.items():
        lines = teachsel.translate(model, source, **options)
        print(name, f"final {Scorer(references, 'none').bleu(lines).score:.2f}")


def longer_training(work):
    """On the demo's references, where training to convergence is cheap."""
    run = teachsel.prepare(recipe="demo", out=work / "demo")
    kinds = ("vanilla", False), ("glat", False), ("ctc", False), ("ctc", True)
    for steps, (arch, glancing) in product((600, 2400), kinds):
        overrides = {"student.arch": arch, "student.glancing": glancing, "student.steps": steps}
        teachsel.train_student(run, references=True, overrides=overrides)
        print(overrides, f"dev BLEU {teachsel.load_report(run).student.dev_bleu:.1f}")


if __name__ == "__main__":
    teachers(*map(Path, sys.argv[1:]))
    students(Path(sys.argv[2]))
    longer_training(Path(sys.argv[2]))
