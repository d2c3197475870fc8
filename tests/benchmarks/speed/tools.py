"""align, lm, prepare, and the commands that should start at once."""

import re
import shutil
import sys

import numpy as np
from timing import CORPORA, data_of, ours, show, timed

from teachsel.formats.data_bin import read_tokens
from teachsel.formats.text import read_lines, write_lines

_TEXTS = ("multi30k", "hansards")
_SENTENCEPIECE = """
import sys, sentencepiece as spm
model, *files = sys.argv[1:]
options = {"model_type": "bpe", "vocab_size": 4000, "num_threads": 2}
spm.SentencePieceTrainer.train(input=files, model_prefix=model, **options)
pieces = spm.SentencePieceProcessor(model + ".model")
for file in files:
    lines = open(file, newline="\\n").read().split("\\n")[:-1]
    lines = pieces.encode(lines, out_type=str, num_threads=2)
    open(model + file[-3:], "w").writelines(" ".join(line) + "\\n" for line in lines)
"""


def _links(lines):
    return {(n, link) for n, line in enumerate(lines) for link in line.split()}


def align(bench):
    for corpus in _TEXTS:
        source, target, _ = bench.plain(corpus)
        pairs = zip(read_lines(source), read_lines(target), strict=True)
        write_lines(bench.work / "both", map(" ||| ".join, pairs))
        mine, peer = (
            ours("align", source, target),
            timed("fast_align", "-d", "-o", "-v", "-i", bench.work / "both"),
        )
        a, b = _links(mine.lines), _links(peer.lines)
        show(
            "`align`; fast_align",
            corpus,
            mine,
            peer,
            f"{len(a & b) / len(a | b):.2%} of links equal",
        )


def language_models(bench):
    for corpus in _TEXTS:
        text, scored, arpa = bench.plain(corpus)[1], bench.work / "scored", bench.work / "arpa"
        write_lines(scored, read_lines(text)[:1000])
        steps, theirs = [], []
        for order in range(2, 6):
            options = "-o", order, "-S", "1G", "--discount_fallback", "--text", text, "--arpa", arpa
            steps += [
                timed("lmplz", *options),
                timed("query", "-v", "sentence", arpa, stdin=scored),
            ]
            theirs.append(re.findall(r"Total: (\S+)", steps[-1].printed))
        mine = ours("lm", text, "--score", scored)
        gap = np.abs(np.loadtxt(mine.lines[1:]) - np.array(theirs, dtype=float).T).max()
        show(
            "`lm`; `lmplz` and `query`",
            corpus,
            mine,
            sum(steps[1:], steps[0]),
            f"scores within {gap:.5f}",
        )


def prepare(bench):
    for corpus in _TEXTS:
        (*files, prefix), (source, target) = bench.plain(corpus), CORPORA[corpus][:2]
        languages, pieces, out = (
            ("-s", source, "-t", target),
            bench.work / "pieces",
            bench.work / "out",
        )
        peer = timed(sys.executable, "-c", _SENTENCEPIECE, pieces, *files)
        options = "--trainpref", pieces, "--destdir", out, "--joined-dictionary", "--workers", 2
        peer += timed("fairseq-preprocess", *languages, *options)
        theirs = len(read_tokens(out / f"train.{source}-{target}.{target}", 10_000))
        shutil.rmtree(out)
        mine = ours("prepare", prefix, *languages, "--recipe", "cpu-small", "-o", out)
        summary = data_of(out).summary
        assert sum(summary["pairs"].values()) + sum(summary["dropped"].values()) == theirs
        shutil.rmtree(out)
        show(
            "`prepare`; sentencepiece and `fairseq-preprocess`",
            corpus,
            mine,
            peer,
            "every pair counted",
        )


def startup(bench):
    for arguments, word in (
        (["--help"], "select"),
        (["report", bench.finished("enja")], "Verdict"),
    ):
        mine = min((ours(*arguments) for _ in range(3)), key=lambda each: each.seconds)
        assert word in mine.printed
        show(f"`{arguments[0]}`", "", f"{mine.seconds:.2f} s")
