import json
import random
from pathlib import Path

import pytest
from helpers import write_pairs

import teachsel
from teachsel import TeachselError
from teachsel.corpus.synthetic import generate
from teachsel.formats.text import read_lines, write_lines
from teachsel.formats.translations import read_translations, step_of

TEXTS = generate(1500)
DEV = TEXTS["dev"]
COMMAND = ["profile", "--source", "dev.en", "--reference", "dev.de", "-s", "en", "-t", "de"]


def as_log(translations, ids):
    lines = ["2021-01-01 | INFO | fairseq_cli.generate | loading model"]
    for i in ids:
        segmented = f"{translations[i][:1]}@@ {translations[i][1:]}"
        lines += [f"S-{i}\tsource", f"H-{i}\t-0.5\t{segmented}", f"H-{i}\t-0.9\tsecond best"]
    return lines


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_pairs("dev", DEV.source, DEV.target)
    write_pairs("train", TEXTS["train"].source, TEXTS["train"].target)
    write_lines(Path("v2-hyp5.txt"), [""] * 500)
    write_lines(Path("v2-hyp20.txt"), ["la la la"] * 500)
    write_lines(Path("v2-hyp100.txt"), as_log(DEV.target, random.Random(0).sample(range(500), 500)))
    write_lines(Path("v2-hyp300.txt"), DEV.target)
    return sorted(Path().glob("v2-*"))


def test_files_are_profiled_in_step_order_with_the_instruments_that_apply(files, cli):
    options = ["--lm-text", "train.de", "--align-corpus", "train", "-o", "run", "--json"]
    report = json.loads(cli(*COMMAND, *options, *files).out)
    silent, stuck, log, plain = report["checkpoints"]
    assert (silent["empty_share"], silent["frs"], silent["bleu"]) == (1, None, 0)
    assert stuck["repeated_share"] == pytest.approx(2 / 3)
    assert log | {"step": 300} == plain
    assert (plain["frs"], plain["lm"]) == (report["reference"]["frs"], report["reference"]["lm"])
    assert max(silent["lm"]["5"], stuck["lm"]["5"]) < plain["lm"]["5"]
    assert (plain["accuracy"], plain["source_contribution"]) == (None, None)
    assert report["selected"]["steps"] == [300]


def test_without_lm_text_there_is_no_lm_score_and_no_model_to_use(files, cli):
    cli(*COMMAND, "-o", "run", *files)
    assert teachsel.load_report("run").checkpoints[-1].lm["5"] is None
    cli("report", "run", "--html", "page.html")
    assert "no models" in cli("distill", "run", "-o", "out", code=2).err


def test_a_changed_file_is_profiled_again(files, cli):
    cli(*COMMAND, "-o", "run", *files)
    write_lines(Path("v2-hyp300.txt"), ["la"] * 500)
    cli(*COMMAND, "-o", "run", *files)
    assert teachsel.load_report("run").selected.steps == [100]


def test_a_trained_run_is_not_taken_over(files, run, cli):
    assert "another run folder" in cli(*COMMAND, "-o", run, *files, code=2).err


@pytest.mark.parametrize(
    ("ids", "message"),
    [([2, 0], r"1 missing \(1\)"), ([0, 1, 2, 1], r"1 repeated \(1\)"), ([0, 1, 2, 7], "beyond")],
)
def test_faulty_logs_are_explained(tmp_path, ids, message):
    write_lines(tmp_path / "log", as_log(DEV.target, ids))
    with pytest.raises(TeachselError, match=message):
        read_translations(tmp_path / "log", 3)


def test_a_real_log(data, tmp_path):
    log = data / "formats/fairseq-generate.log"
    with pytest.raises(TeachselError, match="missing"):
        read_translations(log, 512)
    renumbered = [
        f"{line[:2]}{511 - n // 5}\t{line.split(chr(9), 1)[1]}"
        for n, line in enumerate(read_lines(log))
    ]
    write_lines(tmp_path / "log", renumbered)
    assert read_translations(tmp_path / "log", 512)[511] == "once you sh@@ ing ."


def test_steps_come_from_file_names(files, cli):
    assert step_of(Path("run7/wmt14.checkpoint_3_4000.de.bz2")) == 4000
    assert "no step" in cli(*COMMAND, "-o", "run", "dev.de", code=2).err
    assert "both step" in cli(*COMMAND, "-o", "run", files[0], files[0], code=2).err
