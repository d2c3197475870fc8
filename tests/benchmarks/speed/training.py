"""One model, trained with the same shape, schedule and real tokens an update.

Our times include start-up and the profile or the dev scores; fairseq does not validate.
"""

import json
import shutil
from pathlib import Path

import fairseq_peer as fairseq
from timing import data_of, ours, show, unseen_bleu

import teachsel

MEDIUM = {"encoder_layers": 3, "decoder_layers": 3, "dim": 256, "ffn_dim": 1024}
CASES = [
    ("teacher", "enja", "small", {"steps": 700, "warmup": 150}),
    ("student", "enja", "small", {"steps": 600, "average": 1}),
    ("teacher", "multi30k", "medium", {"steps": 130, "warmup": 60, **MEDIUM}),
]


def run(bench):
    for role, corpus, size, shape in CASES:
        settings = {f"{role}.{name}": value for name, value in shape.items()}
        settings |= {"teacher.checkpoints": [], "analysis.contributions": False}
        settings["data.vocabulary_size"] = 8000 if size == "medium" else 4000
        folder, saved = bench.prepared(corpus, settings), bench.work / "saved"
        data = fairseq.binarised(folder, bench.work)
        peer, tokens = fairseq.train(data, saved, fairseq.options_of(folder, role))
        pieces = next(folder.glob("data/*/vocabulary.joint.model"))
        model = teachsel.import_fairseq(
            saved / "checkpoint_last.pt", data, out=bench.work / "theirs", sentencepiece=[pieces]
        )
        their_bleu = unseen_bleu(folder, model)
        if role == "student":
            # fairseq counts each sentence's start symbol, and we do not.
            lengths = data_of(folder).tokens("target").lengths
            tokens = round(tokens * (lengths + 1).sum() / (lengths + 2).sum())
        settings[f"{role}.batch_tokens"] = tokens
        for precision in ("bfloat16", "float32"):
            bench.prepared(corpus, settings | {"precision": precision})
            mine = ours("train", role, folder, *(["--references"] if role == "student" else []))
            check = f"BLEU {unseen_bleu(folder, mine.lines[0]):.1f}, peer {their_bleu:.1f}"
            updating = _seconds_in_updates(model) / _seconds_in_updates(mine.lines[0])
            check += f"; {updating:.1f} in updates alone"
            text = f"{corpus}, {size}, {shape['steps']} updates"
            show(f"Train a {role} in {precision}; fairseq", text, mine, peer, check)
        for made in (folder, saved, data):
            shutil.rmtree(made)


def _seconds_in_updates(model):
    return json.loads(Path(model, "model.json").read_text())["seconds"]
