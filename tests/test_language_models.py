import numpy as np
import pytest

import teachsel
from teachsel import TeachselError
from teachsel.corpus.synthetic import generate
from teachsel.formats.text import read_lines, write_lines


def arpa_entries(path):
    rows = [line.split("\t") for line in read_lines(path) if "\t" in line]
    return {row[1]: [float(row[0]), *map(float, row[2:])] for row in rows}


def test_tiny_text_gives_lmplzs_numbers_and_says_that_it_fell_back(tmp_path, cli):
    write_lines(tmp_path / "text", ["a a b b b b b b b", "c"])
    result = cli("lm", tmp_path / "text", "--order", 3, "--arpa", tmp_path / "arpa")
    entries = arpa_entries(tmp_path / "arpa")
    assert entries["<unk>"][0] == pytest.approx(-1)
    assert entries["a"][0] == pytest.approx(-0.6146491, abs=1e-6)
    assert entries["b b"] == pytest.approx([-0.3422159, -0.4771212], abs=1e-6)
    assert entries["b b </s>"] == pytest.approx([-0.7462621], abs=1e-6)
    assert "0.5, 1 and 1.5" in result.err


def test_sentence_scores_are_kenlms_on_real_text(data, cli):
    printed = cli("lm", data / "enja/train.ja", "--score", data / "enja/dev.ja").out.splitlines()
    expected = read_lines(data / "expected/enja-dev.ja.log10.tsv")
    assert printed[0] == expected[0] == "order2\torder3\torder4\torder5"
    assert np.loadtxt(printed[1:]) == pytest.approx(np.loadtxt(expected[1:]), abs=1e-3)


@pytest.mark.parametrize("order", [2, 3, 4, 5])
def test_kenlm_scores_our_arpa_files_as_we_do(tmp_path, order):
    kenlm = pytest.importorskip("kenlm")
    texts = generate(1000)
    write_lines(tmp_path / "text", [*texts["train"].target, "", "a\rb <s> ||| c\u00a0d"])
    models = teachsel.LanguageModels(tmp_path / "text")
    models.write_arpa(tmp_path / "arpa", order)
    lines = [*texts["dev"].target, "", "unseen words", "||| c\u00a0d"]
    theirs = list(map(kenlm.Model(str(tmp_path / "arpa")).score, lines))
    assert models.score(lines)[order] == pytest.approx(theirs, abs=1e-3)


def test_symbols_in_the_text_are_ordinary_words(tmp_path):
    scores = []
    for words in ("<s> </s> <unk>", "x y z"):
        write_lines(tmp_path / "text", [f"a {words}", f"{words} b", "b"])
        scores.append(teachsel.LanguageModels(tmp_path / "text").score([words, "new"]))
    assert scores[0] == scores[1]


def test_orders_longer_than_any_sentence_work(tmp_path):
    write_lines(tmp_path / "text", ["a", "b"])
    scores = teachsel.LanguageModels(tmp_path / "text").score(["a b a b a"])
    assert scores[5] == scores[4] < [0]


def test_an_arpa_file_never_replaces_other_text(tmp_path):
    write_lines(tmp_path / "text", ["a b"])
    with pytest.raises(TeachselError, match="not an ARPA file"):
        teachsel.LanguageModels(tmp_path / "text").write_arpa(tmp_path / "text", 2)
    assert read_lines(tmp_path / "text") == ["a b"]


def test_output_goes_through_a_link(tmp_path):
    write_lines(tmp_path / "text", ["a b"])
    (tmp_path / "link").symlink_to(tmp_path / "arpa")
    teachsel.LanguageModels(tmp_path / "text").write_arpa(tmp_path / "link", 2)
    assert (tmp_path / "link").is_symlink()
    assert "a b" in arpa_entries(tmp_path / "arpa")


def test_kenlm_reads_our_model_of_real_text_as_it_reads_its_own(data, tmp_path):
    kenlm = pytest.importorskip("kenlm")
    teachsel.LanguageModels(data / "enja/train.ja").write_arpa(tmp_path / "arpa", 5)
    scores = map(kenlm.Model(str(tmp_path / "arpa")).score, read_lines(data / "enja/dev.ja"))
    expected = np.loadtxt(data / "expected/enja-dev.ja.log10.tsv", skiprows=1)[:, 3]
    assert list(scores) == pytest.approx(expected, abs=1e-3)
