"""Distinct sentences, translated with the same weights."""

import fairseq_peer as fairseq
from timing import bleu, data_of, ours, script, show

import teachsel
from teachsel.formats.text import write_lines
from teachsel.store.run_folder import RunFolder

_BATCH_SIZES = (16, 32, 64, 128)
_SAMPLE, _SENTENCES_FOR_FAIRSEQ, _SENTENCES_AT_BATCH_1 = 3000, 10_000, 3000


def _text(bench, run, parts, count=None):
    """A file of distinct sources, its description, and a function that scores translations."""
    data = data_of(run)
    sides = ([x for part in parts for x in data.lines(part, side)] for side in ("source", "target"))
    sources, references = zip(*list(dict(zip(*sides, strict=True)).items())[:count], strict=True)
    write_lines(bench.work / "text", sources)
    name = f"{run.name}, {len(sources):,} lines"
    return bench.work / "text", name, lambda lines: bleu(run, lines, references)


def _exported(bench, run, beam):
    """The final teacher, its export, and CTranslate2's best batch size for it."""
    teacher = list(RunFolder.open(run).checkpoints.values())[-1]
    model, (text, _, _) = (
        teachsel.export_ctranslate2(teacher, bench.work / "ct2"),
        _text(bench, run, ["train"], _SAMPLE),
    )
    seconds = {x: script("with_ctranslate2.py", model, text, beam, x).seconds for x in _BATCH_SIZES}
    return teacher, model, min(seconds, key=seconds.get)


def teachers(bench):
    for run in map(bench.finished, ("enja", "multi30k")):
        teacher, model, batch = _exported(bench, run, beam=4)
        for parts in (["dev", "held-out"], ["train"]):
            text, name, score = _text(bench, run, parts)
            mine, peer = (
                ours("translate", teacher, "-i", text),
                script("with_ctranslate2.py", model, text, 4, batch),
            )
            check = f"BLEU {score(mine.lines):.2f}, peer {score(peer.lines):.2f}"
            show("Beam 4; CTranslate2 int8", name, mine, peer, check)
        if run.name == "enja":
            _beside_fairseq(bench, run, teacher)


def _beside_fairseq(bench, run, teacher):
    text, name, score = _text(bench, run, ["train"], _SENTENCES_FOR_FAIRSEQ)
    fairseq.write_pieces(run, text, {"source": text.read_text(encoding="utf-8").split("\n")[:-1]})
    fairseq.preprocess(run, bench.work / "bin", "--testpref", text, "--only-source")
    model = teachsel.export_fairseq(teacher, bench.work / "fairseq") / "model.pt"
    peer, lines = fairseq.generate(bench.work / "bin", model, "--beam", 4)
    lines = fairseq.detokenised(run, lines)
    for job, flags in (("Beam 4", []), ("Beam 4 with `--exact`", ["--exact"])):
        mine = ours("translate", teacher, "-i", text, *flags)
        same = sum(a == b for a, b in zip(mine.lines, lines, strict=True)) / len(lines)
        check = f"BLEU {score(mine.lines):.2f}, peer {score(lines):.2f}; {same:.1%} of lines equal"
        show(f"{job}; `fairseq-generate`", name, mine, peer, check)


def students(bench):
    for run in map(bench.finished, ("enja", "multi30k")):
        _, model, batch = _exported(bench, run, beam=1)
        for job, count, size in (
            ("batched", None, batch),
            ("at batch 1", _SENTENCES_AT_BATCH_1, 1),
        ):
            text, name, score = _text(bench, run, ["train"], count)
            mine = (
                script("one_at_a_time.py", run, text)
                if count
                else ours("translate", run, "-i", text)
            )
            peer = script("with_ctranslate2.py", model, text, 1, size)
            check = f"BLEU {score(mine.lines):.1f}, teacher {score(peer.lines):.1f}"
            show(f"Student {job}; greedy teacher in CTranslate2", name, mine, peer, check)
