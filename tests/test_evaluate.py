import json
import subprocess
import sys

import pytest
from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

import teachsel
from teachsel.analysis.tokenizers import choose_tokenizer
from teachsel.corpus.synthetic import generate
from teachsel.formats.text import read_lines, write_lines


@pytest.fixture
def files(tmp_path):
    references = generate(200)["train"].target
    texts = {"reference": references}
    for name, every in (("a", 3), ("b", 4)):
        texts[name] = [line[7:] if i % every == 0 else line for i, line in enumerate(references)]
    for name, lines in texts.items():
        write_lines(tmp_path / name, lines)
    return [tmp_path / name for name in texts]


def test_published_wmt22_scores(data, cli):
    rows = [line.split("\t") for line in read_lines(data / "wmt22/published-scores.tsv")[1:]]
    published = {(row[1], row[4]): float(row[5]) for row in rows}
    systems = ["OpenNMT", "PROMT", "Online-B"]
    prefix = data / "wmt22/generaltest2022.en-de"
    hypotheses = [f"{prefix}.hyp.{system}.de" for system in systems]
    result = cli("evaluate", "--reference", f"{prefix}.ref.A.de", "-t", "de", *hypotheses, "--json")
    for system, scores in zip(systems, json.loads(result.out), strict=True):
        assert scores["bleu"] == pytest.approx(published[system, "bleu-A"], abs=1e-9)
        assert scores["chrf"] == pytest.approx(published[system, "chrf-A"], abs=1e-9)


def test_score_and_signature_are_the_sacrebleu_commands(files):
    command = [sys.executable, "-m", "sacrebleu", files[0], "-i", files[1], "-w", "6", "--force"]
    theirs = json.loads(subprocess.check_output(command))
    (ours,) = teachsel.evaluate(files[0], files[1:2], "de")
    assert (round(ours.bleu, 6), ours.signature) == (theirs["score"], theirs["signature"])


def test_p_value_is_sacrebleus_and_one_for_equal_systems(files):
    reference, *systems = map(read_lines, files)
    test = PairedTest(
        list(zip("ab", systems, strict=True)), {"BLEU": BLEU(force=True)}, [reference], "bs"
    )
    results = teachsel.evaluate(files[0], [files[1], files[2], files[1]], "de")
    assert [result.p_value for result in results] == [None, test()[1]["BLEU"][1].p_value, 1]


def test_tokeniser_follows_the_language():
    assert choose_tokenizer("de", ["Ein Satz."]) == "13a"
    assert choose_tokenizer("zh-CN", ["我是学生。"]) == "zh"
    assert choose_tokenizer("ja", ["私はテニス部員です。"]) == "ja-mecab"
    assert choose_tokenizer("ja", ["私 は テニス 部員 で す 。"]) == "none"
