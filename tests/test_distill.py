import json
import shutil

import pytest

import teachsel
from teachsel import TeachselError
from teachsel.corpus.dataset import Dataset
from teachsel.engines import translator
from teachsel.engines.hardware import Hardware
from teachsel.engines.native import NativeEngine
from teachsel.engines.shards import ShardedText
from teachsel.engines.translator import Beam, Translator
from teachsel.formats.text import read_lines, write_lines
from teachsel.pipeline import distillation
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
    write_lines(tmp_path / "text", lines)
    engine, merged = NativeEngine(Hardware.choose("cpu", "float32")), []
    for size in (3, 100):
        text, folder = ShardedText(tmp_path / "text", size), tmp_path / str(size)
        for job in reversed(text.jobs(folder, engine, teacher, Beam(4))):
            job()
        merged.append(list(text.merge(folder)[0]))
    assert merged[0] == merged[1] == engine.translator(teacher).translate(lines, Beam(4))
    assert len(list((tmp_path / "3").iterdir())) == 12
    (tmp_path / "3/shard-00007.json").unlink()
    with pytest.raises(TeachselError, match="shard-00007"):
        ShardedText(tmp_path / "text", 3).merge(tmp_path / "3")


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


def test_pruning_is_checked_on_dev_and_recorded(run, tmp_path):
    teachsel.prepare(run, strategy="checkpoint")
    facts = json.loads(teachsel.distill(run, tmp_path / "a", step=600)[2].read_text())["decoding"]
    assert facts["dev_bleu_full"] == teachsel.load_report(run).checkpoints[-1].bleu
    assert (facts["prune"] > 0) == (facts["dev_bleu_pruned"] >= facts["dev_bleu_full"] - 0.2)


def test_pruning_that_costs_bleu_is_not_used(run, tmp_path, monkeypatch):
    monkeypatch.setattr(distillation, "_MOST_BLEU_LOST_TO_PRUNING", -100)
    written = []
    for prune in (0, 0.01):
        teachsel.prepare(run, strategy="checkpoint", overrides={"decoding.prune": prune})
        _, target, manifest = teachsel.distill(run, tmp_path / "out", step=600)
        assert json.loads(manifest.read_text())["decoding"]["prune"] == 0
        written.append(target.read_bytes())
    assert written[0] == written[1]


def test_the_teacher_chooses_among_a_students_lengths(finished_run, teacher, lines):
    options = {"beam": 5, "exact": True}
    alone = teachsel.translate_n_best(finished_run, lines, 5, **options)
    reranked = teachsel.translate_n_best(finished_run, lines, 5, rerank=teacher, **options)
    model = Translator.load(teacher, Hardware.choose("cpu", "float32"))
    for line, before, after in list(zip(lines, alone, reranked, strict=True))[:36]:
        assert sorted(x.text for x in before) == sorted(x.text for x in after)
        assert after[0].score == max(x.score for x in after)
        pair = (
            model.vocabularies.encode(*x) for x in (("source", [line]), ("target", [after[0].text]))
        )
        expected = -model.model.loss(*pair, 0.0).item() / (len(after[0].text.split()) + 1)
        assert after[0].score == pytest.approx(expected, abs=1e-4)
    assert reranked[-1][0].text == ""


def test_decoding_that_does_not_fit_the_model_is_refused(finished_run, teacher):
    for model, options, message in [
        (finished_run, {"passes": 10}, "only cmlm can refine"),
        (teacher, {"passes": 2}, "is a teacher"),
        (finished_run, {"rerank": teacher}, "--beam above 1"),
    ]:
        with pytest.raises(TeachselError, match=message):
            teachsel.translate(model, ["de"], **options)


def test_back_translations_join_the_opposite_corpus_but_never_its_evaluation(
    run, corpus, tmp_path, cli
):
    options = "--back-translation", "--tag", "<BT>", "--step", 600
    printed = cli("distill", run, "-o", tmp_path / "bt", "-i", f"{corpus}.en", *options).out
    assert printed.splitlines()[:2] == [str(tmp_path / "bt.de"), str(tmp_path / "bt.en")]
    assert all(line.startswith("<BT> ") for line in read_lines(tmp_path / "bt.de"))
    assert read_lines(tmp_path / "bt.en") == read_lines(corpus.with_suffix(".en"))

    cli(
        "prepare", corpus, "-s", "de", "-t", "en", "--add", tmp_path / "bt", "-o", tmp_path / "back"
    )
    data = Dataset(RunFolder.open(tmp_path / "back").result("data"))
    pairs = zip(data.lines("train", "source"), data.lines("train", "target"), strict=True)
    added = [target for source, target in pairs if source.startswith("<BT> ")]
    assert len(added) == data.summary["extra_pairs"] > 2000
    assert len(data.tokens("source")) == data.summary["pairs"]["train"]
    for part in ("dev", "test", "held-out"):
        assert not any("<BT>" in line for line in data.lines(part, "source"))
        assert not set(added) & set(data.lines(part, "target"))
