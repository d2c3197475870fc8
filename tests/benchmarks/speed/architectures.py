"""Each model's training and decoding on enja, beside fairseq's LSTM and CMLM.

Training is short, so its row is the time in updates. Decoding is a whole process on the models
that this leaves, with the mean length of their output shown, as that sets the work.
"""

import json
from pathlib import Path

import fairseq_peer as fairseq
from timing import Timed, data_of, ours, show

from teachsel.engines.fairseq.checkpoint import Checkpoint
from teachsel.formats.text import write_lines

_STEPS, _LINES = 120, 5000
_MODELS = {
    "transformer": ("teacher", {}),
    "decoder-only": ("teacher", {}),
    "lstm": ("teacher", {}),
    "lstm2d": ("teacher", {}),
    "lstm2d, with lstm's parameter count": ("teacher", {"hidden_dim": 192, "arch": "lstm2d"}),
    "vanilla": ("student", {}),
    "glat": ("student", {}),
    "ctc": ("student", {}),
    "ctc with glancing": ("student", {"arch": "ctc", "glancing": True}),
    "cmlm": ("student", {}),
}
_LSTM = {
    "arch": "lstm",
    "encoder_embed_dim": 128,
    "encoder_hidden_size": 128,
    "encoder_bidirectional": True,
}
_LSTM |= {"decoder_embed_dim": 128, "decoder_hidden_size": 256, "decoder_out_embed_dim": 128}
_OF_ANY_MODEL = (
    "criterion",
    "optimizer",
    "lr",
    "warmup",
    "label",
    "max_tokens",
    "max_update",
    "share_all",
    "dropout",
)


def run(bench):
    folder, text = bench.prepared("enja", _settings("teacher", {})), bench.work / "text"
    sources = list(dict.fromkeys(data_of(folder).lines("train", "source")))[:_LINES]
    write_lines(text, sources)
    data = fairseq.binarised(folder, bench.work)
    fairseq.write_pieces(folder, text, {"source": sources})
    fairseq.preprocess(folder, bench.work / "test", "--testpref", text, "--only-source")
    for name, (role, changes) in _MODELS.items():
        settings = _settings(role, {"arch": name} | changes)
        training, decoding, their_length = _peer(bench, data, name, role)
        bench.prepared("enja", settings)
        trained = ours("train", role, folder, *(["--references"] if role == "student" else []))
        facts = json.loads(Path(trained.lines[0], "model.json").read_text())
        mine = Timed(facts["seconds"], trained.memory)
        peer = training and Timed(training.seconds * facts["tokens"], training.memory)
        show(f"Train `{name}`", f"{facts['tokens'] / facts['seconds']:,.0f} tokens/s", mine, peer)
        mine = ours("translate", trained.lines[0], "-i", text)
        check = f"{_length(mine.lines)} words a line" + (
            f", peer {their_length}" if decoding else ""
        )
        show(f"Decode `{name}`", f"{_LINES:,} lines", mine, decoding, check)


def _settings(role, changes):
    settings = {f"{role}.{name}": value for name, value in changes.items()}
    settings |= {
        f"{x}.{k}": v
        for x in ("teacher", "student")
        for k, v in (("steps", _STEPS), ("learning_rate", 5e-3))
    }
    return settings | {"teacher.checkpoints": [], "analysis.contributions": False}


def _length(lines):
    assert len(lines) == _LINES
    return f"{sum(len(line.split()) for line in lines) / len(lines):.1f}"


def _peer(bench, data, name, role):
    """Its training time for one token, its decoding, and its output's length."""
    if name not in ("lstm", "cmlm"):
        return None, None, None
    folder, saved = bench.prepared("enja", _settings(role, {})), bench.work / name
    options = fairseq.options_of(folder, role)
    if name == "lstm":
        options = {k: v for k, v in options.items() if k.startswith(_OF_ANY_MODEL)} | _LSTM
        flags = "--beam", 4, "--max-len-a", 3, "--max-len-b", 10
    else:
        options |= {"arch": "cmlm_transformer", "noise": "random_mask", "src_embedding_copy": False}
        flags = *fairseq.NAT_DECODING, 9, "--iter-decode-force-max-iter"
    trained, tokens = fairseq.train(data, saved, options)
    seconds = Checkpoint.read(saved / "checkpoint_last.pt").seconds / (tokens * _STEPS)
    decoding, lines = fairseq.generate(bench.work / "test", saved / "checkpoint_last.pt", *flags)
    return Timed(seconds, trained.memory), decoding, _length(fairseq.detokenised(folder, lines))
