"""All of `select`, beside the paper's way in fairseq: a full student for each checkpoint.

Both start from prepared tokens, and end with one student. The sizes are a tenth of the defaults.
"""

import fairseq_peer as fairseq
from timing import bleu, data_of, ours, show, unseen_bleu

import teachsel
from teachsel.engines.fairseq.checkpoint import Checkpoint
from teachsel.formats.text import write_lines

_CHECKPOINTS = [160, 320, 480, 640, 800]
_SETTINGS = {"teacher.steps": 800, "teacher.checkpoints": _CHECKPOINTS, "student.steps": 300}
_SETTINGS |= {"verdict.seeds": 0, "search.trials": len(_CHECKPOINTS), "search.min_bleu_share": 0}
# The peer's search exactly: single checkpoints, scored on dev, with no second look at near-ties.
_SETTINGS |= {"search.strategy": "checkpoint", "search.scored": 0, "search.finalists": 1}


def run(bench):
    work, prefix = bench.work, bench.plain("enja", lines=6000)[2]
    folder = bench.prepared("enja", _SETTINGS, prefix)
    data, dev = fairseq.binarised(folder, work), data_of(folder).lines("dev", "target")
    options = fairseq.options_of(folder, "teacher") | {"save_interval_updates": _CHECKPOINTS[0]}
    # A checkpoint at the end of an epoch is saved only as the epoch's.
    peer, tokens = fairseq.train(data, work / "teacher", options | {"no_epoch_checkpoints": False})
    scores = {}
    for step in _CHECKPOINTS:
        student = work / f"student-{step}"
        cost, scores[student] = _student(
            folder, work, _checkpoint(work / "teacher", step), student, dev
        )
        peer += cost
    best, pieces = max(scores, key=scores.get), next(folder.glob("data/*/vocabulary.joint.model"))
    theirs = teachsel.import_fairseq(
        best / "checkpoint_last.pt", data, out=work / "best", sentencepiece=[pieces]
    )

    mine = ours(
        "select", folder, settings={f"{x}.batch_tokens": tokens for x in ("teacher", "student")}
    )
    tried = len(teachsel.load_report(folder).trials)
    check = f"BLEU {unseen_bleu(folder, folder):.1f}, peer {unseen_bleu(folder, theirs):.1f}"
    show("`select`; fairseq", f"enja, a tenth; {tried} of 5 checkpoints tried", mine, peer, check)


def _checkpoint(folder, step):
    return next(path for path in sorted(folder.glob("*.pt")) if Checkpoint.read(path).step == step)


def _student(folder, work, teacher, saved, dev):
    cost, lines = fairseq.generate(work / "bin", teacher, "--beam", 4, subset="train")
    write_lines(work / "train.target", lines)
    data = saved.with_name(f"{saved.name}-bin")
    cost += fairseq.preprocess(
        folder, data, "--trainpref", work / "train", "--validpref", work / "dev"
    )
    cost += fairseq.train(data, saved, fairseq.options_of(folder, "student"))[0]
    decoding, lines = fairseq.generate(
        data, saved / "checkpoint_last.pt", *fairseq.NAT_DECODING, 0, subset="valid"
    )
    return cost + decoding, bleu(folder, fairseq.detokenised(folder, lines), dev)
