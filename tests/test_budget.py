import pytest
from helpers import TINY

import teachsel
from teachsel import TeachselError
from teachsel.pipeline import costs
from teachsel.pipeline.branches import Trunk
from teachsel.pipeline.budget import within_budget
from teachsel.pipeline.prepare import open_run
from teachsel.settings.merging import build_settings
from teachsel.store.run_folder import RunFolder
from teachsel.training import team


@pytest.mark.parametrize(
    ("time", "seconds"), [("2h", 7200), ("1h30m", 5400), ("0.5m", 30), (9, 9), ("0", 0)]
)
def test_a_budget_is_a_time(time, seconds):
    assert build_settings({"search.budget": time}).search.budget == seconds


def fitted(run, budget, store=False):
    values = {"search.budget": budget, "search.trials": None, "student.steps": 100_000}
    with open_run(run, {"overrides": values}) as experiment:
        search = within_budget(experiment, store).settings.search
        return search, costs.Costs(experiment).search(search)


def test_a_smaller_budget_gives_up_trials_and_then_steps(run, monkeypatch):
    monkeypatch.setattr(costs, "_matrix_rate", lambda hardware: 1e11)
    largest, seconds = fitted(run, "30d")
    found = [fitted(run, round(seconds * share)) for share in (0.6, 0.1)]
    assert largest.trials > found[0][0].trials > found[1][0].trials
    assert largest.trunk_share == found[0][0].trunk_share > found[1][0].trunk_share
    assert 0.3 * seconds < found[0][1] <= 0.6 * seconds and found[1][1] <= 0.1 * seconds
    with pytest.raises(TeachselError, match="smallest search needs about"):
        fitted(run, "1s")


def test_a_resumed_search_keeps_its_size_on_a_slower_machine(run, monkeypatch):
    monkeypatch.setattr(costs, "_matrix_rate", lambda hardware: 1e11)
    budget = round(fitted(run, "30d")[1] / 2)
    first = fitted(run, budget, store=True)[0]
    monkeypatch.setattr(costs, "_matrix_rate", lambda hardware: 1e9)
    assert fitted(run, budget)[0] == first


def test_the_teacher_stops_when_students_gain_no_more_and_can_go_on(corpus, tmp_path, monkeypatch):
    real = Trunk.dev_bleu

    def dev_bleu(trunk, corpora, times=1):
        real(trunk, corpora, times)
        return [{4: 10, 8: 12, 12: 12.1, 14: 11}.get(int(x.name[5:11]), 99) for x in corpora]

    monkeypatch.setattr(Trunk, "dev_bleu", dev_bleu)
    short = {"teacher.steps": 20, "teacher.checkpoints": [2, 4, 8, 12, 14, 16], "student.steps": 8}
    short |= {"search.sample": 50, "search.trials": 1, "search.patience": 2, "verdict.seeds": 0}
    short |= {"analysis.contributions": False, "workers.most": 1}
    run = teachsel.select(corpus, source="en", target="de", out=tmp_path, overrides=TINY | short)
    report = teachsel.load_report(run)
    assert report.final_step == report.checkpoints[-1].step == report.selected.steps[0] == 14
    assert not list(run.glob("teacher/*/step-000016"))
    assert teachsel.train_teacher(run, overrides={"search.patience": 0}).name == "step-000020"
    teachsel.select(run, overrides={"search.patience": 2})
    assert teachsel.load_report(run).checkpoints == report.checkpoints
    assert max(RunFolder.open(run).checkpoints) == 14


def test_patience_is_refused_under_torchrun_before_any_training(corpus, tmp_path, monkeypatch):
    run = teachsel.prepare(corpus, source="en", target="de", out=tmp_path, overrides=TINY)
    monkeypatch.setattr(team, "size", lambda: 2)
    with pytest.raises(TeachselError, match="torchrun cannot pause"):
        teachsel.train_teacher(run, overrides={"search.patience": 2})
    assert not RunFolder.open(run).checkpoints
