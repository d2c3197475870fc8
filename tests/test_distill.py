import json
import shutil

import pytest

import teachsel
from teachsel import TeachselError
from teachsel.engines import translator
from teachsel.engines.hardware import Hardware
from teachsel.engines.shards import ShardedTranslation
from teachsel.engines.translator import Beam
from teachsel.formats.text import read_lines, write_lines
from teachsel.store.run_folder import RunFolder


@pytest.fixture
def teacher(finished_run):
    return RunFolder.open(finished_run).checkpoints[600]


@pytest.fixture
def lines(corpus):
    sources = read_lines(corpus.with_suffix(".en"))[:36]
    return [*sources, "", sources[0], "  "]


def test_line_i_translates_line_i_at_any_batch_size(teacher, finished_run, lines, monkeypatch):
    for model in (teacher, finished_run):
        together = teachsel.translate(model, lines, exact=True)
        assert together[-3:] == ["", together[0], ""]
        with monkeypatch.context() as patch:
            patch.setattr(translator, "_CPU_BATCH", 1)
            assert teachsel.translate(model, lines, exact=True) == together


def test_a_very_long_line_is_translated_or_refused_by_number(finished_run):
    (translation,) = teachsel.translate(finished_run, ["de " * 2000])
    assert len(translation.split()) > 1000
    with pytest.raises(TeachselError, match="line 2: 5000 tokens"):
        teachsel.translate(finished_run, ["de", "de " * 5000])


def test_text_that_the_vocabulary_does_not_fit_gets_a_warning(teacher, caplog):
    teachsel.translate(teacher, ["de Hund"])
    assert "50% of the input's tokens are unknown" in caplog.text


def test_n_best_lists_are_numbered_and_sorted(teacher, lines, tmp_path, cli):
    write_lines(tmp_path / "in", lines[:2])
    printed = cli("translate", teacher, "-i", tmp_path / "in", "--nbest", 3).out
    numbers, scores, texts = zip(*(row.split("\t") for row in printed.splitlines()), strict=True)
    assert numbers == ("1", "1", "1", "2", "2", "2")
    assert sorted(scores[:3], key=float, reverse=True) == list(scores[:3])
    assert len(set(texts)) == 6


def test_shards_merge_alike_in_any_order_and_a_missing_one_stops(teacher, lines, tmp_path):
    merged = []
    for size in (3, 100):
        translation = ShardedTranslation(teacher, lines, tmp_path / str(size), size)
        for job in reversed(translation.jobs(Beam(4), Hardware.choose("cpu", "float32"))):
            job()
        merged.append(translation.merge())
    assert merged[0] == merged[1]
    assert len(list((tmp_path / "3").iterdir())) == 12
    (tmp_path / "3/shard-00007.json").unlink()
    with pytest.raises(TeachselError, match="shard-00007"):
        ShardedTranslation(teacher, lines, tmp_path / "3", 3).merge()


def test_distill_defaults_to_the_selected_corpus(run, tmp_path):
    for written in teachsel.distill(run, tmp_path / "out/train")[:2]:
        assert written.read_bytes() == (run / "selected" / written.name).read_bytes()


def test_monolingual_text_is_translated_line_for_line(run, teacher, lines, tmp_path):
    (tmp_path / "mono.en").write_bytes("\r\n".join(lines).encode())
    options = {"input": tmp_path / "mono.en", "step": 600, "exact": True}
    source, target, manifest = teachsel.distill(run, tmp_path / "mono", **options)
    assert source.read_bytes() == "\r\n".join(lines).encode()
    assert read_lines(target) == teachsel.translate(teacher, lines, exact=True)
    facts = json.loads(manifest.read_text())
    assert (facts["lines"], facts["decoded"], facts["precision"]) == (39, 36, "float32")
    assert teachsel.load_report(run).verdict


def test_distill_replaces_only_its_own_unchanged_output(run, tmp_path):
    teachsel.distill(run, tmp_path / "train")
    teachsel.distill(run, tmp_path / "train", step=400)
    (tmp_path / "train.de").write_text("my own translations\n")
    with pytest.raises(TeachselError, match=r"train\.de exists"):
        teachsel.distill(run, tmp_path / "train")
    assert (tmp_path / "train.de").read_text() == "my own translations\n"


def test_an_unknown_step_lists_the_known_ones(run, tmp_path):
    with pytest.raises(TeachselError, match="2, 30, 100, 200, 300, 400, 600"):
        teachsel.distill(run, tmp_path / "train", step=7)


def test_a_model_folder_stands_alone_and_refuses_another_vocabulary(teacher, lines, tmp_path):
    copy = shutil.copytree(teacher, tmp_path / "model")
    assert teachsel.translate(copy, lines) == teachsel.translate(teacher, lines)
    vocabulary = copy / "vocabulary.joint.txt"
    write_lines(vocabulary, reversed(read_lines(vocabulary)))
    with pytest.raises(TeachselError, match="not the vocabulary"):
        teachsel.translate(copy, lines)
