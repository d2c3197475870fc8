import csv
import json
import re
import subprocess
import sys

import pytest
from helpers import write_pairs
from rich.cells import cell_len

import teachsel
from teachsel.corpus.synthetic import generate
from teachsel.formats.text import write_lines

HOSTILE = "<script>alert(1)</script> [red] \x1b[2J 猫が好きです Привет"


@pytest.fixture
def hostile_run(tmp_path, monkeypatch):
    """A run whose name and sentences hold markup, control codes and wide characters."""
    monkeypatch.chdir(tmp_path)
    text = generate(100)["train"]
    target = [f"{HOSTILE} {line}" for line in text.target]
    write_pairs("c", text.source, target)
    write_lines(tmp_path / "hyp-1", ["猫 " * 60] * 100)
    write_lines(tmp_path / "hyp-9", target)
    options = {"source": "c.en", "reference": "c.de", "overrides": {"scoring.tokenizer": "none"}}
    return teachsel.profile_translations(["hyp-1", "hyp-9"], out="=<b>$x$", **options)


def test_json_has_the_fixed_keys_and_every_instrument(finished_run, cli):
    report = json.loads(cli("report", finished_run, "--json").out)
    first, last = report["checkpoints"][0], report["checkpoints"][-1]
    assert [checkpoint["step"] for checkpoint in report["checkpoints"]] == [
        2,
        30,
        100,
        200,
        300,
        400,
        600,
    ]
    keys = (
        "bleu chrf frs kendall length_ratio accuracy source_contribution source_entropy complexity"
    )
    assert all(isinstance(last[key], float) for key in keys.split())
    assert (first["stage"], last["stage"] > 1) == (1, True)
    assert first["accuracy"] < last["accuracy"]
    assert last["bleu_interval"][0] < last["bleu"] < last["bleu_interval"][1]
    assert list(last["lm"]) == list(report["reference"]["lm"]) == ["2", "3", "4", "5"]
    assert set(report["trials"][0]) >= {"steps", "dev_bleu", "state"}
    assert report["selected"]["strategy"] in ("checkpoint", "average", "pool")
    verdict = report["verdict"]
    assert verdict["gain"] == pytest.approx(verdict["selected_bleu"] - verdict["final_bleu"])
    assert verdict["interval"][0] <= verdict["gain"] <= verdict["interval"][1]
    assert 0 < report["seconds"]["teacher_updates"] <= report["seconds"]["teacher"]


def test_terminal_report_fits_eighty_columns_in_reading_order(finished_run, cli):
    text = cli("report", finished_run, "--examples").out.partition("\nResults")[0]
    assert max(map(cell_len, text.splitlines())) <= 80
    parts = [
        "Selected:",
        "Stages",
        "Teacher BLEU",
        "Teacher checkpoints",
        "Choice",
        "Verdict:",
        "Example 3",
    ]
    assert sorted(parts, key=text.index) == parts
    assert "\x1b" not in text


@pytest.mark.parametrize("arguments", [["--help"], ["report", "RUN"]])
def test_help_and_report_import_nothing_heavy(finished_run, arguments):
    arguments = [finished_run if argument == "RUN" else argument for argument in arguments]
    command = [sys.executable, "-X", "importtime", "-m", "teachsel", *arguments]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not re.search(r"\| +(torch|numpy|numba|matplotlib|optuna)$", imports, re.MULTILINE)


def test_text_stays_text_everywhere(hostile_run, cli, tmp_path):
    text = cli("report", hostile_run, "--examples").out
    assert "[red]" in text and "Привет" in text and "\x1b" not in text
    assert max(map(cell_len, text.splitlines())) <= 80
    cli("report", hostile_run, hostile_run, "--html", "page.html", "--csv", "table.csv")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>$x$" not in page
    with (tmp_path / "table.csv").open() as file:
        assert {row["run"] for row in csv.DictReader(file)} == {"./=<b>$x$"}


def test_page_holds_every_figure_and_loads_nothing(finished_run, tmp_path):
    teachsel.write_html([teachsel.load_report(finished_run)], tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    titles = [
        "Source contribution",
        "LM score",
        "Share of tokens",
        "Token accuracy",
        "Kendall distance",
        "Student BLEU",
    ]
    assert all(f">{title}</text>" in page for title in titles)
    assert 'class="chunk' in page
    assert not re.search(r'(src|href)="[^#]|url\([^#]|@import', page)


@pytest.mark.parametrize(("format", "start"), [("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_figures_export(finished_run, tmp_path, cli, format, start):
    cli("report", finished_run, "--figures", tmp_path, "--format", format)
    assert [path.read_bytes().startswith(start) for path in tmp_path.iterdir()] == [True] * 6


def test_csv_holds_the_reports_numbers(finished_run, tmp_path):
    report = teachsel.load_report(finished_run)
    teachsel.write_csv([report], tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        *rows, references = csv.DictReader(file)
    assert [float(row["lm.5"]) for row in rows] == [p.lm["5"] for p in report.checkpoints]
    assert (references["step"], references["bleu"]) == ("references", "")


def test_runs_overlay(finished_run, hostile_run, cli):
    text = cli("report", finished_run, hostile_run).out
    assert re.search(r"│.*A", text) and re.search(r"│.*B", text)
    assert len(json.loads(cli("report", finished_run, hostile_run, "--json").out)) == 2


def test_a_run_with_no_checkpoint_renders(corpus, tmp_path, cli):
    run = teachsel.prepare(corpus, source="en", target="de", out=tmp_path / "run")
    report = json.loads(cli("report", run, "--json", "--html", tmp_path / "p.html").out)
    assert (report["checkpoints"], report["verdict"], report["reference"]["frs"]) == (
        [],
        None,
        None,
    )
    assert "No teacher is selected" in (tmp_path / "p.html").read_text()


def test_analysis_settings_leave_the_choice_and_the_verdict_alone(run):
    before = teachsel.load_report(run)
    overrides = {"analysis.contributions": False, "analysis.extra_scores": ["ter"]}
    last = teachsel.profile(run, overrides=overrides)[-1]
    after = teachsel.load_report(run)
    assert (last.source_contribution, list(last.extra_scores)) == (None, ["TER"])
    assert (last.bleu, last.frs) == (before.checkpoints[-1].bleu, before.checkpoints[-1].frs)
    assert (after.selected, after.verdict) == (before.selected, before.verdict)
    assert teachsel.translate(run, [""]) == [""]


def test_tensorboard_gets_each_profile_once(run):
    reading = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    for _ in range(2):
        profiles = teachsel.profile(run, overrides={"tensorboard": True})
    (folder,) = (run / "tensorboard").iterdir()
    logged = reading.EventAccumulator(str(folder)).Reload().Scalars("lm/5")
    assert sorted(event.step for event in logged) == [profile.step for profile in profiles]
