import json
import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from helpers import DEVICES, STUDENTS, TEACHERS, make_model, random_sentences

import teachsel
from teachsel import TeachselError
from teachsel.corpus.dataset import Dataset
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import load_weights
from teachsel.engines.scoring import score
from teachsel.engines.translator import Translator
from teachsel.formats.text import read_lines, write_lines
from teachsel.formats.token_arrays import BOS, EOS
from teachsel.pipeline import pooling
from teachsel.pipeline.corpora import Corpora
from teachsel.pipeline.prepare import open_run
from teachsel.selection.pool import UNLISTED, Table
from teachsel.store.records import Method, Weights
from teachsel.store.run_folder import RunFolder

SOURCE, TARGET = random_sentences([3, 1, 9]), random_sentences([4, 2, 4, 1, 7, 7, 8], seed=1)
OWNERS = np.array([0, 0, 0, 1, 2, 2, 2])


def alone(model, source, target):
    """One pair's log-probability per token, the long way round."""
    tokens, arch = torch.tensor(target.tokens).long(), getattr(model, "settings", None)
    if not hasattr(model, "generate"):
        logits = model.forced_logits(source, target)[: len(tokens) + 1]
        return -F.cross_entropy(logits, F.pad(tokens, (0, 1), value=EOS))
    if arch.arch == "ctc":
        frames = model._frames(source)[0]
        scores = model.logits(model.decode(*model._begin(source)))[:frames].log_softmax(-1)
        loss = F.ctc_loss(scores, tokens, (frames,), (len(tokens),), BOS, reduction="sum")
        return -loss / (len(tokens) + 1)
    reading, blank = model.read(source), model.blank(target.lengths)
    decoded = model.decode(reading, blank, model.first_words(reading, blank))
    inner = -F.cross_entropy(model.logits(decoded)[1 : len(tokens) + 1], tokens, reduction="sum")
    length = model._length_logits(reading).log_softmax(-1)[
        0, 128 + len(tokens) - len(source.tokens)
    ]
    return (inner + length) / (len(tokens) + 2)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("arch", "changes"), TEACHERS + STUDENTS)
@torch.no_grad()
def test_translations_score_together_as_they_do_alone(arch, changes, device):
    model = make_model(arch, **changes)
    pairs = ((SOURCE.take(OWNERS[[i]]), TARGET.take(np.array([i]))) for i in range(len(TARGET)))
    expected = [alone(model, *pair).item() for pair in pairs]
    assert score(model.to(device), SOURCE, TARGET, OWNERS) == pytest.approx(expected, abs=1e-3)


def test_a_target_too_long_for_ctc_scores_lowest_and_spoils_no_other():
    found = score(make_model("ctc"), SOURCE, random_sentences([30, 2]), np.array([0, 0]))
    assert found[0] == -math.inf and math.isfinite(found[1])


def pool(steps, n_best, judge=None, **weights):
    weights = Weights(**{"student": 1, "monotonicity": 0, "length": 0} | weights)
    return Method(strategy="pool", steps=steps, n_best=n_best, weights=weights, judge=judge)


TABLE = Table(
    steps=np.array([10, 20]),
    sentences=np.array([0, 0, 0, 1, 1, 1]),
    ranks=np.array([[0, UNLISTED], [1, 0], [UNLISTED, 1], [0, 0], [1, UNLISTED], [UNLISTED, 1]]),
    lengths=np.array([3, 4, 9, 40, 0, 5]),
    cut=np.array([0, 0, 0, 1, 0, 0], bool),
    teacher=np.array([-1.0, -0.5, -0.7, -0.1, -0.1, -3.0]),
    frs=np.array([1.0, 0.0, 0.0, 1.0, 1.0, 0.0]),
)
STUDENT = np.array([-1.0, -2.0, -1.2, -0.1, -0.1, -np.inf])


@pytest.mark.parametrize(
    ("method", "rows", "credit"),
    [
        (Method(steps=[20]), [1, 3], [2]),
        (pool([10, 20], 2), [2, 5], [0, 2]),
        (pool([10, 20], 1), [0, 3], [1.5, 0.5]),
        (pool([10, 20], 2, student=0), [1, 5], [0.5, 1.5]),
        (pool([10, 20], 2, monotonicity=0.5), [0, 5], [1, 1]),
        (pool([10, 20], 2, length=-0.5), [0, 5], [1, 1]),
    ],
)
def test_the_best_listed_translation_wins_and_a_broken_one_only_alone(method, rows, credit):
    picked = TABLE.pick(method, STUDENT)
    assert picked.tolist() == rows
    assert TABLE.credit(method, picked).tolist() == credit


@pytest.fixture
def judge(run):
    return next(run.glob("students/trunk-*"))


def test_a_pool_is_what_translating_and_scoring_by_hand_gives(run, judge, corpus, monkeypatch):
    monkeypatch.setattr(pooling, "_LEAST_SHARD_LINES", 5)
    lines = read_lines(corpus.with_suffix(".en"))[:12]
    sources = [*lines, "", lines[0]]
    with open_run(run, {"exact": True, "overrides": {"workers.most": 1}}) as experiment:
        (folder,) = Corpora(experiment, sources).ensure(
            [pool([200, 600], 3, judge.name, student=2)]
        )
        steps = experiment.run.checkpoints
    hardware = Hardware.choose("cpu", "float32")
    teacher, student = (Translator.load(x, hardware) for x in (steps[600], judge))

    @torch.no_grad()
    def total(line, text):
        pair = [teacher.vocabularies.encode(*x) for x in (("source", [line]), ("target", [text]))]
        return alone(teacher.model, *pair) + 2 * alone(student.model, *pair)

    lists = [teachsel.translate_n_best(steps[x], lines, 3, beam=4, exact=True) for x in (200, 600)]
    expected = [
        max((one.text for one in early + late), key=lambda text, line=line: total(line, text))
        for line, early, late in zip(lines, *lists, strict=True)
    ]
    assert read_lines(folder / "train.target") == [*expected, "", expected[0]]
    assert expected != [found[0].text for found in lists[1]]


def test_another_pool_or_checkpoint_costs_no_decoding_and_no_scoring(run, judge, monkeypatch):
    steps = teachsel.load_report(run).selected.shortlist
    for name in ("_gather", "_judge", "checkpoint"):
        monkeypatch.setattr(pooling, name, lambda *_: pytest.fail("It ran again."))
    methods = [pool(steps, 2, judge.name, length=x) for x in (2, -2)]
    methods.append(pool(steps[-1:], 1, judge.name))
    with open_run(run, {}) as experiment:
        folders = Corpora(experiment, pooled=steps).ensure([*methods, Method(steps=steps[-1:])])
    longer, shorter, first_only, final = (Dataset(x).tokens("target").tokens for x in folders)
    assert np.array_equal(first_only, final) and len(longer) > len(shorter)


@pytest.fixture
def pooled(run):
    return teachsel.select(run, strategy="pool", overrides={"search.trials": 3, "verdict.seeds": 0})


def test_a_selected_pool_is_explained_and_serves_every_command(pooled, tmp_path, cli):
    report, written = teachsel.load_report(pooled), tmp_path / "out"
    assert report.selected.strategy == "pool"
    assert sum(report.composition.shares.values()) == pytest.approx(1)
    assert list(report.composition.shares) == report.selected.steps
    ours = read_lines(pooled / "selected/train.de")
    (final,) = pooled.glob("distilled/step-000600-*/train.target")
    changed = np.mean([a != b for a, b in zip(ours, read_lines(final), strict=True)])
    assert report.composition.changed_share == pytest.approx(changed)
    printed = " ".join(cli("report", pooled).out.split())
    assert printed.endswith("that teacher is the best single checkpoint.")
    cli("report", pooled, "--html", tmp_path / "page.html")
    for text in (printed, (tmp_path / "page.html").read_text()):
        assert "Selected: a pool of steps" in text and "% from 600" in text
        assert "the pool, beside the final checkpoint" in text and "complexity" in text

    _, target, manifest = teachsel.distill(pooled, written)
    assert read_lines(target) == ours
    assert json.loads(manifest.read_text())["decoding"]["judge"] == report.selected.judge
    write_lines(tmp_path / "mono", ["", *read_lines(pooled / "selected/train.en")[:50]])
    new = read_lines(teachsel.distill(pooled, written, input=tmp_path / "mono")[1])
    assert new[0] == "" and sum(map(str.__eq__, new[1:], ours)) >= 45
    assert teachsel.train_student(pooled).name == RunFolder.open(pooled).student.name
    options = "-i", tmp_path / "mono", "--back-translation"
    assert "stands for the pool" in cli("distill", pooled, "-o", tmp_path / "bt", *options).err

    (pooled / "students" / report.selected.judge).rename(tmp_path / "gone")
    with pytest.raises(TeachselError, match="judges the pool, is missing"):
        teachsel.distill(pooled, written, input=pooled / "selected/train.en", beam=2)


def test_a_selected_average_is_a_model_folder(run):
    teachsel.select(run, strategy="average", overrides={"search.trials": 2, "verdict.seeds": 0})
    report, saved = teachsel.load_report(run), RunFolder.open(run).checkpoints
    assert (report.selected.strategy, report.selected.steps) == ("average", [300, 400, 600])
    model = run / report.results["teacher"]
    parts = [load_weights(saved[step]) for step in report.selected.steps]
    for name, tensor in load_weights(model).items():
        torch.testing.assert_close(tensor, sum(part[name] for part in parts) / 3)
    lines = read_lines(run / "selected/train.en")[:50]
    found = teachsel.translate_n_best(model, lines, 4)
    ours = read_lines(run / "selected/train.de")
    assert sum(each[0].text == line for each, line in zip(found, ours, strict=False)) >= 45


def test_the_papers_method_alone_makes_no_pool(run):
    before = set(run.glob("pools/*"))
    teachsel.select(run, strategy="checkpoint", overrides={"student.steps": 8, "verdict.seeds": 0})
    report = teachsel.load_report(run)
    assert [x.strategy for x in report.trials] == ["checkpoint"] * len(report.selected.shortlist)
    assert set(run.glob("pools/*")) == before
