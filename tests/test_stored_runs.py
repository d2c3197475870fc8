"""What an earlier release stored must keep opening. Each archive was made by that release."""

import json
import tarfile
from pathlib import Path

import pytest

import teachsel
from teachsel import TeachselError
from teachsel.pipeline.keys import stage_keys
from teachsel.settings.merging import build_settings, keeping_old_defaults, stored_settings
from teachsel.store.run_folder import RunFolder


@pytest.fixture(params=sorted(Path(__file__).parent.glob("stored/*.tar.xz")), ids=lambda x: x.name)
def expected(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def holds(new, old):
    """Later releases may add keys."""
    if isinstance(old, dict):
        return all(holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def test_it_reports_translates_and_resumes_without_redoing_anything(expected, caplog):
    def stored_models():
        return {path: path.stat().st_mtime_ns for path in Path().glob("run/**/model.safetensors")}

    before, corpora = stored_models(), sorted(Path("run/distilled").iterdir())
    teachsel.select("run")
    teachsel.distill("run", "out/train")
    assert (stored_models(), sorted(Path("run/distilled").iterdir())) == (before, corpora)
    assert "Changed" not in caplog.text
    assert holds(teachsel.load_report("run").model_dump(mode="json"), expected["report"])
    teacher = RunFolder.open(Path("run")).checkpoints[expected["report"]["final_step"]]
    for name, model in (("teacher", teacher), ("student", "run")):
        assert teachsel.translate(model, expected["lines"], exact=True) == expected[name]


def test_its_first_command_finds_its_results_again_and_prepares_the_same_data(expected):
    stored = RunFolder.open(Path("run"))
    settings = stored.info.settings
    values = {
        f"{x}.{name}": value
        for x in ("corpus", "data", "teacher")
        for name, value in settings[x].items()
    }
    of_students = {
        f"{x}.{k}": v for x in ("student", "search", "verdict") for k, v in settings[x].items()
    }
    teachsel.prepare(
        recipe="demo", out="run", overrides=values | of_students | {"precision": "float32"}
    )
    assert RunFolder.open(Path("run")).info.stages == stored.info.stages
    run = teachsel.prepare(recipe="demo", out="again", overrides=values | {"precision": "float32"})
    again = RunFolder.open(run)
    assert again.info.stages["teacher"] == stored.info.stages["teacher"]
    for name in ("train.source", "held-out.target", "train.target.tokens.npy"):
        assert (again.result("data") / name).read_bytes() == (
            stored.result("data") / name
        ).read_bytes()


def test_a_run_with_the_default_search_of_its_release_keeps_it():
    stored = stored_settings({"search": {"trials": 4}, "decoding": {"prune": 1.0}})
    again = keeping_old_defaults(build_settings({}), stored)
    assert stage_keys(again, {}, "float32") == stage_keys(stored, {}, "float32")
    named = keeping_old_defaults(build_settings({"search.strategy": "auto"}), stored)
    assert (again.search.most_trials, named.search.most_trials) == (4, 12)


def test_a_later_format_is_refused(expected):
    info = json.loads(Path("run/run.json").read_text())
    Path("run/run.json").write_text(json.dumps(info | {"format": 99}))
    with pytest.raises(TeachselError, match="not a run that this teachsel can read"):
        teachsel.load_report("run")
