"""fairseq by its own commands, on the tokens and with the settings of one of our runs."""

import json

from timing import data_of, timed

from teachsel.engines.fairseq.options import as_flags, training_options
from teachsel.engines.model_folder import Blueprint
from teachsel.formats.text import write_lines
from teachsel.settings.merging import stored_settings
from teachsel.store.run_folder import RunFolder

COMMON = ("--cpu", "--num-workers", 0, "-s", "source", "-t", "target")
NAT_DECODING = ("--task", "translation_lev", "--left-pad-source", "--iter-decode-max-iter")


def write_pieces(run, prefix, sides):
    """`sides` holds the text of "source", and perhaps of "target"."""
    words = data_of(run).vocabularies
    for side, lines in sides.items():
        tokens = words.of(side).distinct_tokens
        pieces = (" ".join(tokens[i] for i in x) for x in words.encode(side, lines).to_lists())
        write_lines(prefix.with_suffix(f".{side}"), pieces)


def preprocess(run, folder, *parts):
    """`parts` are fairseq's options that name the text."""
    dictionary = folder.with_suffix(".dict")
    write_lines(
        dictionary, (f"{x} 1" for x in data_of(run).vocabularies.target.distinct_tokens[4:])
    )
    options = "--srcdict", dictionary, "--joined-dictionary", "--destdir", folder, "--workers", 2
    done = timed("fairseq-preprocess", "-s", "source", "-t", "target", *options, *parts)
    (folder / "dict.target.txt").write_bytes(dictionary.read_bytes())
    return done


def binarised(run, work):
    data = data_of(run)
    for part in ("train", "dev"):
        write_pieces(run, work / part, {x: data.lines(part, x) for x in ("source", "target")})
    preprocess(run, work / "bin", "--trainpref", work / "train", "--validpref", work / "dev")
    return work / "bin"


def options_of(run, role):
    settings = getattr(stored_settings(RunFolder.open(run).info.settings), role)
    options = training_options(Blueprint(settings, data_of(run).vocabularies))
    return options | {"max_update": settings.steps}


def train(data, saved, options):
    """The timing, and the mean number of real target tokens in an update."""
    quiet = "--disable-validation", "--log-format", "json"
    options = {"no_epoch_checkpoints": True} | options
    done = timed("fairseq-train", data, *COMMON, *quiet, "--save-dir", saved, *as_flags(options))
    epochs = [json.loads(x[x.index("{") :]) for x in done.lines if "| train | {" in x]
    assert int(epochs[-1]["train_num_updates"]) == options["max_update"]
    return done, round(float(epochs[0]["train_wpb"]))


def generate(data, checkpoint, *flags, subset="test"):
    """The timing, and each source's pieces in order."""
    options = "--path", checkpoint, "--gen-subset", subset, "--max-tokens", 4000
    done = timed("fairseq-generate", data, *COMMON, *options, *flags)
    rows = [line.split("\t") for line in done.lines if line.startswith("H-")]
    return done, [row[2] for row in sorted(rows, key=lambda row: int(row[0][2:]))]


def detokenised(run, lines):
    return data_of(run).vocabularies.target.processor.decode([line.split() for line in lines])
