import json
import subprocess
import sys
import time

import psutil
import pytest
from helpers import TINY, as_options

import teachsel
from teachsel import TeachselError
from teachsel.formats.text import read_lines
from teachsel.store.run_folder import RunFolder, locked


def models(run):
    weights = [
        *run.glob("teacher/*/*/model.safetensors"),
        *run.glob("students/*/model.safetensors"),
    ]
    return {path: path.stat().st_mtime_ns for path in weights}


def results(run):
    report = teachsel.load_report(run).model_dump(exclude={"seconds", "run", "results"})
    files = ("train.de", "student/model.safetensors")
    return report, [(run / "selected" / name).read_bytes() for name in files]


def test_teacher_and_student_learn_and_the_results_are_in_place(finished_run):
    report = teachsel.load_report(finished_run)
    assert report.checkpoints[0].bleu < 1
    assert report.checkpoints[-1].bleu > 40
    assert report.verdict.selected_bleu > 5
    assert len(report.trials) == 2
    assert report.selected.steps == max(report.trials, key=lambda trial: trial.dev_bleu).steps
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
    assert results(run) == expected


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
    overrides = {"search.sample": 200, "search.trials": 1, "student.steps": 4, "verdict.seeds": 0}
    teachsel.select(run, overrides=overrides)
    assert len(read_lines(run / "selected/train.de")) == lines
    assert 200 in [len(read_lines(path)) for path in run.glob("distilled/*/train.target")]
    assert teachsel.load_report(run).verdict is None
    assert len(teachsel.translate(run, ["de"])) == 1


def test_killed_runs_end_with_the_same_results_and_leave_no_worker(corpus, finished_run, tmp_path):
    out = tmp_path / "run"
    command = [
        sys.executable,
        "-m",
        "teachsel",
        "select",
        corpus,
        "-s",
        "en",
        "-t",
        "de",
        "-o",
        out,
    ]
    command += as_options(TINY)
    for moment in ("teacher/*/step-000200", "students/.branch*/scratch/state*"):
        process = psutil.Popen(command)
        while not list(out.glob(moment)):
            assert process.poll() is None
            time.sleep(0.01)
        workers = process.children(recursive=True)
        process.kill()
        process.wait()
        _, alive = psutil.wait_procs(workers, timeout=3)
        assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    subprocess.run(command, check=True)
    assert results(out) == results(finished_run)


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
        ("report nowhere", "not a run folder"),
    ],
)
def test_mistakes_exit_with_two_and_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split(), code=2)
    assert message in result.err
    assert (result.out, result.err.count("\n")) == ("", 1)
