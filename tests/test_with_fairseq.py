"""Against the real fairseq, whose commands must be on PATH."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import TINY, write_corpus

import teachsel
from teachsel import TeachselError
from teachsel.corpus.dataset import Dataset
from teachsel.engines.fairseq.engine import FairseqEngine
from teachsel.engines.hardware import Hardware
from teachsel.engines.model_folder import load_weights
from teachsel.engines.translator import Beam, Translator
from teachsel.formats.data_bin import read_tokens
from teachsel.formats.text import read_lines
from teachsel.formats.token_arrays import EOS, Sentences
from teachsel.settings.schema import Fairseq
from teachsel.store.run_folder import RunFolder

TRAIN = shutil.which("fairseq-train")
pytestmark = pytest.mark.skipif(not TRAIN, reason="fairseq-train is not on PATH")
FLOAT32 = Hardware.choose("cpu", "float32")
COMMON = (
    "--cpu --optimizer adam --lr 6e-3 --lr-scheduler inverse_sqrt --warmup-updates 30 --dropout 0 "
    "--max-tokens 400 --max-update 120 --label-smoothing 0.1 --num-workers 0 --log-format none "
    "--disable-validation --no-epoch-checkpoints "
) + " ".join(
    f"--{x}-layers 2 --{x}-embed-dim 32 --{x}-ffn-embed-dim 48 --{x}-attention-heads 2"
    for x in ("encoder", "decoder")
)
TEACHER = f"{COMMON} --arch transformer --criterion label_smoothed_cross_entropy"
NAT = f"{COMMON} --arch nonautoregressive_transformer --task translation_lev"
NAT += " --criterion nat_loss --noise full_mask"
PRE_NORM = "--encoder-normalize-before --decoder-normalize-before"
LEARNED = "--encoder-learned-pos --decoder-learned-pos"
TEACHERS = {
    "post-untied": f"{TEACHER} --decoder-ffn-embed-dim 24",
    "pre-learned-output-tied": f"{TEACHER} {PRE_NORM} {LEARNED} --share-decoder-input-output-embed "
    "--activation-fn gelu --layernorm-embedding --no-scale-embedding",
    "pre-all-tied": f"{TEACHER} {PRE_NORM} --share-all-embeddings --save-interval-updates 40",
}
STUDENTS = {
    "nat-recipe": f"{NAT} {LEARNED} --share-all-embeddings --pred-length-offset --apply-bert-init",
    "nat-copying": f"{NAT} {PRE_NORM} --src-embedding-copy --left-pad-source",
}


def fairseq(program, *arguments, **options):
    environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    arguments = [Path(TRAIN).resolve().with_name(program), *map(str, arguments)]
    done = subprocess.run(arguments, env=environment, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def trained(finished_run, tmp_path_factory):
    """fairseq's models, which it trained on a data-bin that we exported."""
    folder = tmp_path_factory.mktemp("fairseq")
    teachsel.export_fairseq(finished_run, folder / "bin")
    oracle = Path(__file__).with_name("fairseq_oracle.py")
    fairseq("python", oracle, folder / "bin", folder, input=json.dumps(STUDENTS | TEACHERS))
    return folder


def imported(trained, name):
    """The model, each dev pair, and what fairseq computed for them."""
    out = trained / f"{name}-model"
    teachsel.import_fairseq(trained / name / "checkpoint_last.pt", trained / "bin", out=out)
    translator = Translator.load(out, FLOAT32)
    sides = (read_tokens(trained / f"bin/valid.en-de.{x}", 10_000).to_lists() for x in ("en", "de"))
    source, target = (Sentences.from_lists([x[:-1] for x in side[:100]]) for side in sides)
    return translator, source, target, json.loads((trained / f"{name}.json").read_text())


def one_by_one(*sides):
    return ([side.take(np.array([i])) for side in sides] for i in range(len(sides[0])))


@pytest.mark.parametrize("name", TEACHERS)
@torch.no_grad()
def test_an_imported_teacher_scores_and_searches_as_in_fairseq(trained, name):
    translator, source, target, theirs = imported(trained, name)
    model, size = translator.model, translator.vocabularies.target.size
    expected = torch.tensor([row for rows in theirs["log_probabilities"] for row in rows])
    ours = model.forced_logits(source, target).log_softmax(-1)[: len(expected)]
    assert (ours - expected).abs().max() < 1e-4
    # fairseq spreads its smoothing over the other tokens only.
    losses = [
        model.loss(*pair, 0.1 * size / (size - 1)).item() for pair in one_by_one(source, target)
    ]
    assert losses == pytest.approx(theirs["losses"], rel=1e-5)
    found = translator.search(source, np.full(len(source), 200), Beam(4, exact=True), 1)
    same = [[*x[0].tokens, EOS] == y for x, y in zip(found, theirs["outputs"], strict=True)]
    assert np.mean(same) >= 0.99
    assert len(set(map(tuple, theirs["outputs"]))) > 20


@pytest.mark.parametrize("name", STUDENTS)
@torch.no_grad()
def test_an_imported_nat_scores_and_decodes_as_in_fairseq(trained, name):
    translator, source, target, theirs = imported(trained, name)
    model, blank = translator.model, translator.model.blank(target.lengths)
    expected = torch.tensor([row for rows in theirs["log_probabilities"] for row in rows])
    reading = model.read(source)
    ours = model.logits(model.decode(reading, blank, model.blank_words(reading, blank)))
    assert (ours.log_softmax(-1)[: len(expected)] - expected).abs().max() < 1e-4
    losses = [model.loss(s, t, 0.1).item() / (len(t[0]) + 2) for s, t in one_by_one(source, target)]
    assert losses == pytest.approx(theirs["losses"], rel=1e-5)
    for size, outputs in ((1, theirs["outputs"]), (3, theirs["with_length_beam"])):
        assert [x[0].tokens for x in translator.search(source, None, Beam(size), 1)] == outputs


def test_settings_stored_by_omegaconf_are_read(trained, tmp_path):
    models = [
        teachsel.import_fairseq(trained / name, trained / "bin", out=tmp_path / str(i))
        for i, name in enumerate(["omegaconf.pt", "pre-all-tied/checkpoint_last.pt"])
    ]
    assert (models[0] / "model.json").read_text() == (models[1] / "model.json").read_text()
    torch.testing.assert_close(*map(load_weights, models))


def test_a_folder_of_checkpoints_becomes_a_run(trained, tmp_path, cli):
    run = tmp_path / "run"
    cli("import", "fairseq", trained / "pre-all-tied", "--data", trained / "bin", "-o", run)
    assert "on the dev set" in " ".join(cli("profile", run).out.split())
    assert [x.step for x in teachsel.load_report(run).checkpoints] == [40, 80, 120]


def test_our_data_bin_is_what_fairseq_preprocess_writes(trained, finished_run, tmp_path):
    options = (
        "--trainpref",
        finished_run / "selected/train",
        "--srcdict",
        trained / "bin/dict.en.txt",
    )
    fairseq(
        "fairseq-preprocess",
        "-s",
        "en",
        "-t",
        "de",
        "--joined-dictionary",
        "--destdir",
        tmp_path,
        *options,
    )
    theirs = list(tmp_path.glob("train.*"))
    assert len(theirs) == 4
    assert all(path.read_bytes() == (trained / "bin" / path.name).read_bytes() for path in theirs)


def test_fairseq_generate_decodes_our_own_weights_as_we_do(finished_run):
    run = RunFolder.open(finished_run)
    lines = [*Dataset(run.result("data")).lines("dev", "source"), ""]
    for model, beam in ((run.checkpoints[600], Beam(4, exact=True)), (run.student, Beam(1))):
        ours = Translator.load(model, FLOAT32).n_best(lines, beam, 1)
        theirs = FairseqEngine(FLOAT32, Fairseq()).translator(model).n_best(lines, beam, 1)
        assert [x[0].text for x in ours] == [x[0].text for x in theirs]
        assert [x[0].score for x in ours[:-1]] == pytest.approx(
            [x[0].score for x in theirs[:-1]], abs=1e-4
        )


def test_select_with_the_fairseq_engine_shows_its_errors_resumes_and_completes(tmp_path, cli):
    values = TINY | {"engine": "fairseq", "teacher.steps": 160, "teacher.checkpoints": [110]}
    values |= {"student.steps": 40, "verdict.seeds": 0, "fairseq.teacher_flags": "--no-such-flag"}
    values["fairseq.environment"] = Path(TRAIN).resolve().parents[1]
    corpus, run = write_corpus(tmp_path / "train", 600), tmp_path / "my run"
    with pytest.raises(TeachselError, match="unrecognized arguments: --no-such-flag"):
        teachsel.select(corpus, source="en", target="de", out=run, overrides=values)

    teachsel.prepare(run, overrides={"fairseq.teacher_flags": "--activation-fn gelu"})
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(teachsel.events, "announce", interrupt_after(120))
        teachsel.select(run)
    assert list(RunFolder.open(run).checkpoints) == [110]
    assert "Resuming the teacher" in cli("select", run).err
    report, final = teachsel.load_report(run), RunFolder.open(run).checkpoints[160]
    assert json.loads((final / "model.json").read_text())["settings"]["activation"] == "gelu"
    assert report.checkpoints[-1].bleu > 5 and report.checkpoints[-1].source_contribution
    assert {trial.strategy for trial in report.trials} >= {"checkpoint", "pool"}
    assert len(read_lines(run / "selected/train.de")) == len(read_lines(run / "selected/train.en"))
    assert teachsel.translate(run, read_lines(run / "selected/train.en")[:1])[0]


def interrupt_after(step):
    def announce(event):
        if getattr(event, "done", 0) > step:
            raise KeyboardInterrupt

    return announce
