import json
import shutil
from itertools import pairwise

import pytest
from helpers import TINY, as_options, results, write_corpus

import teachsel
from teachsel import TeachselError
from teachsel.formats.text import read_lines
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.keys import stage_keys
from teachsel.settings.schema import Settings
from teachsel.store.run_folder import RunFolder, locked, saved_steps, step_name


def models(run):
    weights = [
        *run.glob("teacher/*/*/model.safetensors"),
        *run.glob("students/*/model.safetensors"),
    ]
    return {path: path.stat().st_mtime_ns for path in weights}


def test_teacher_and_student_learn_and_the_results_are_in_place(finished_run):
    report = teachsel.load_report(finished_run)
    assert report.checkpoints[0].bleu < 1
    assert report.checkpoints[-1].bleu > 40
    assert report.verdict.selected_bleu > 5
    assert [x.strategy for x in report.trials] == ["checkpoint", "pool", "checkpoint", "average"]
    best = max(report.trials, key=lambda trial: (trial.longer_dev_bleu or 0, trial.dev_bleu))
    assert report.selected.method == best.method
    source, target = (read_lines(finished_run / f"selected/train.{x}") for x in ("en", "de"))
    assert source == read_lines(RunFolder.open(finished_run).result("data") / "train.source")
    assert len(target) == len(source)


def test_a_moved_run_resumes_without_training_or_its_corpus(run, cli):
    before, expected = models(run), results(run)
    assert "Verdict" in cli("select", run).out
    assert models(run) == before
    assert results(run) == expected


def test_a_changed_setting_is_named_and_redoes_only_what_depends_on_it(run, cli):
    before, expected = models(run), results(run)
    result = cli("select", run, "--set", "verdict.seeds=1", "--json")
    assert "verdict.seeds 2 -> 1" in result.err
    assert json.loads(result.out)["verdict"]["outcome"] == "one-seed"
    cli("select", run, "--set", "teacher.steps=3", "--profile-only")
    assert before.items() < models(run).items()
    assert not (run / "selected/student").exists()
    cli("select", run, *as_options(TINY | {"search.profile_only": "false"}))
    report, files = results(run)
    assert report == expected[0]
    assert files.items() > expected[1].items()


def test_an_edited_result_is_never_replaced(run):
    (run / "selected/train.de").write_text("my edits\n")
    teachsel.select(run)
    with pytest.raises(TeachselError, match=r"train\.de exists"):
        teachsel.select(run, profile_only=True)
    assert (run / "selected/train.de").read_text() == "my edits\n"


def test_profile_only_trains_no_student_and_says_so(run, cli):
    before = models(run)
    assert "profile only" in " ".join(cli("select", run, "--profile-only").out.split())
    report = teachsel.load_report(run)
    assert (report.selected.strategy, report.trials, report.verdict) == ("profile-only", [], None)
    assert models(run) == before


def test_search_on_a_sample_still_distils_everything(run):
    lines = len(read_lines(run / "selected/train.de"))
    overrides = {"search.sample": 200, "search.trials": 2, "student.steps": 4, "verdict.seeds": 0}
    teachsel.select(run, strategy="pool", overrides=overrides)
    assert len(read_lines(run / "selected/train.de")) == lines
    assert 200 in [len(read_lines(path)) for path in run.glob("distilled/*/train.target")]
    assert teachsel.load_report(run).verdict is None
    assert len(teachsel.translate(run, ["de"])) == 1


def test_stages_work_one_by_one(corpus, tmp_path, cli):
    run, steps = tmp_path / "run", {"teacher.steps": 4, "student.steps": 4}
    prepared = cli("prepare", corpus, "-s", "en", "-t", "de", "-o", run, *as_options(TINY | steps))
    assert "Recipe cpu-tiny" in prepared.err or "Recipe gpu-small" in prepared.err
    assert "No teacher is selected" in cli("report", run).out
    assert "train teacher" in cli("profile", run, code=2).err
    assert "references" in cli("train", "teacher", run).err
    assert "train student" in cli("translate", run, "-i", f"{corpus}.en", code=2).err
    student = cli("train", "student", run, "--seed", "5").out.strip()
    assert student == str(RunFolder.open(run).student)
    assert "references-seed-1" in cli("train", "student", run, "--references").out
    assert [checkpoint.step for checkpoint in teachsel.profile(run)] == [2, 4]


def test_dry_run_writes_nothing(corpus, tmp_path, cli):
    result = cli("select", corpus, "-s", "en", "-t", "de", "-o", tmp_path / "run", "--dry-run")
    assert "total" in result.out
    assert not list(tmp_path.iterdir())


def test_an_unrelated_folder_is_left_alone(corpus, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(TeachselError, match="not a run folder"):
        teachsel.prepare(corpus, source="en", target="de", out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


def test_a_busy_run_is_refused_but_can_be_reported(run):
    with locked(run):
        with pytest.raises(TeachselError, match="Another teachsel"):
            teachsel.select(run)
        assert teachsel.load_report(run).verdict


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select", "No corpus given"),
        ("select nowhere -s en -t de", "nowhere.en does not exist"),
        ("select nowhere", "-s en -t de"),
        ("select --recipe nope", "demo"),
        ("select --recipe demo --device tpu", "Unknown device"),
        ("select --recipe demo --strategy best", "'checkpoint', 'average' or 'pool'"),
        ("select --recipe demo --strategy pool --profile-only", "needs two trials"),
        ("select --recipe demo --budget 2", "such as 45m, 2h"),
        ("report nowhere", "not a run folder"),
    ],
)
def test_mistakes_exit_with_two_and_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split(), code=2)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)


def test_the_student_is_reported_with_its_faults_and_its_speed(finished_run, cli):
    student, data = (
        teachsel.load_report(finished_run).student,
        RunFolder.open(finished_run).result("data"),
    )
    ours = [
        line.split() for line in teachsel.translate(finished_run, read_lines(data / "dev.source"))
    ]
    human = [line.split() for line in read_lines(data / "dev.target")]
    repeats = sum(a == b for words in ours for a, b in pairwise(words))
    gaps = sum(abs(len(a) - len(b)) for a, b in zip(ours, human, strict=True))
    assert student.repeated_share == pytest.approx(repeats / sum(map(len, ours)))
    assert student.length_error == pytest.approx(gaps / sum(map(len, human)))
    assert list(student.speeds) == ["student", "teacher greedy", "teacher beam 4"]
    printed = " ".join(cli("report", finished_run).out.split())
    assert student.hardware in printed and "batch 1 batched" in printed


@pytest.mark.parametrize(
    ("teacher", "method", "student"),
    [
        (
            "lstm",
            "erasing",
            {"student.arch": "glat", "student.length_beam": 2, "student.rerank": True},
        ),
        ("decoder-only", "relevance propagation", {"student.arch": "cmlm", "student.passes": 2}),
        (
            "lstm2d",
            "erasing",
            {"student.arch": "ctc", "student.upsampling": 1, "student.glancing": True},
        ),
    ],
)
def test_every_architecture_goes_through_the_pipeline(teacher, method, student, tmp_path, cli):
    short = {
        "teacher.steps": 30,
        "teacher.checkpoints": [20],
        "student.steps": 8,
        "verdict.seeds": 1,
    }
    short |= {"teacher.arch": teacher, "teacher.hidden_dim": 16, "workers.most": 1}
    short |= {"search.strategy": "pool", "search.trials": 2}
    short |= {"search.sample": 100, "analysis.contribution_sample": 2, **student}
    small = write_corpus(tmp_path / "small", 400)
    run = teachsel.select(
        small, source="en", target="de", out=tmp_path / "run", overrides=TINY | short
    )
    report = teachsel.load_report(run)
    last = report.checkpoints[-1]
    assert last.accuracy > 0 and last.lm["5"] < 0 and 0 < last.source_contribution < 1
    assert (report.student.arch, report.verdict.outcome) == (student["student.arch"], "one-seed")
    assert method in " ".join(cli("report", run).out.split())
    assert len(teachsel.translate(run, ["de", ""])) == 2
    if student["student.arch"] == "ctc":
        teachsel.train_student(run, references=True)
        assert teachsel.load_report(run).student.pairs_left_out > 0


def test_candidates_share_their_sources_and_the_references_stay_human(finished_run, corpus):
    data = RunFolder.open(finished_run).result("data")
    sources = {path.read_bytes() for path in finished_run.glob("distilled/*/train.source")}
    assert sources == {(data / "train.source").read_bytes()}
    human = set(zip(*(read_lines(corpus.with_suffix(x)) for x in (".en", ".de")), strict=True))
    for part in ("dev", "test"):
        sides = (read_lines(data / f"{part}.{side}") for side in ("source", "target"))
        assert set(zip(*sides, strict=True)) <= human


def test_the_choice_is_made_without_the_test_set(run, monkeypatch):
    expected, asked = teachsel.load_report(run).selected, []
    shutil.rmtree(run / "search")
    shutil.rmtree(run / "verdict")
    scorer = Experiment.scorer

    def spy(experiment, part):
        asked.append((part, experiment.run.search is not None))
        return scorer(experiment, part)

    monkeypatch.setattr(Experiment, "scorer", spy)
    assert teachsel.load_report(teachsel.select(run)).selected == expected
    assert set(asked) == {("dev", False), ("test", True)}


def test_every_checkpoint_is_kept_as_weights_and_the_optimiser_once(finished_run, tmp_path):
    folder = RunFolder.open(finished_run)
    assert list(folder.checkpoints) == [*TINY["teacher.checkpoints"], 600]
    assert list(finished_run.glob("**/state.safetensors")) == [
        folder.result("teacher") / "state.safetensors"
    ]
    for step in (1_000_000, 999_999, 20):
        (tmp_path / step_name(step)).mkdir()
    assert list(saved_steps(tmp_path)) == [20, 999_999, 1_000_000]


def test_precision_is_part_of_every_models_key():
    exact, rough = (stage_keys(Settings(), {}, name) for name in ("float32", "bfloat16"))
    assert [stage for stage in exact if exact[stage] == rough[stage]] == ["data"]
