import functools
import hashlib
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from helpers import write_corpus

import teachsel
from teachsel import TeachselError
from teachsel.settings.merging import build_settings, parse_assignments
from teachsel.settings.recipes import choose_recipe, load_recipe
from teachsel.store.run_folder import RunFolder


@pytest.mark.parametrize("name", teachsel.list_recipes())
def test_an_explained_recipe_is_the_same_recipe(name, tmp_path):
    (tmp_path / "r.toml").write_text("\ufeff" + teachsel.explain_recipe(name), encoding="utf-8")
    assert build_settings(load_recipe(str(tmp_path / "r.toml"))) == build_settings(
        load_recipe(name)
    )


def test_every_chosen_recipe_is_shipped():
    chosen = {choose_recipe(10**power, gpu) for power in range(8) for gpu in (False, True)}
    assert len(chosen) == 5
    assert chosen <= set(teachsel.list_recipes())


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("teacher.stpes=5", "Did you mean teacher.steps"),
        ("teacher.steps=0", "teacher.steps = 0"),
        ("teacher.heads=3", "multiple of heads"),
        ("student.arch=big", "vanilla"),
        ("corpus.source=../x", "corpus.source"),
        ("teacher.steps", "name=value"),
    ],
)
def test_bad_settings_are_named(assignment, message):
    with pytest.raises(TeachselError, match=message):
        build_settings(parse_assignments([assignment]))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(folder):
        handler = functools.partial(SimpleHTTPRequestHandler, directory=folder)
        servers.append(HTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def test_downloads_are_checked_and_cached(tmp_path, serve):
    (tmp_path / "site").mkdir()
    write_corpus(tmp_path / "site/train", 200)
    files = list((tmp_path / "site").iterdir())
    checksums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
    overrides = {"corpus.url": serve(tmp_path / "site"), "corpus.sha256": checksums}
    (tmp_path / "r.toml").write_text('[corpus]\nurl = "unused"\ntrain = "train"')
    options = {"recipe": tmp_path / "r.toml", "source": "en", "target": "de"}

    teachsel.prepare(out=tmp_path / "a", overrides=overrides, **options)
    wrong = overrides | {"corpus.sha256": dict.fromkeys(checksums, "0" * 64)}
    with pytest.raises(TeachselError, match="checksum differs"):
        teachsel.prepare(out=tmp_path / "b", overrides=wrong, **options)
    for path in files:
        path.unlink()
    assert teachsel.prepare(out=tmp_path / "c", overrides=overrides, **options).exists()


@pytest.mark.parametrize("name", ["multi30k", "enja"])
def test_shipped_checksums_fit_the_real_files(data, name, tmp_path, serve):
    overrides = {"corpus.url": serve(data / name)}
    run = teachsel.prepare(recipe=name, out=tmp_path / "run", overrides=overrides)
    assert set(RunFolder.open(run).info.inputs) == {"train", "dev", "test"}


def test_one_entry_of_a_table_can_be_set():
    values = {"workers.slurm": {"time": 5}} | parse_assignments(["workers.slurm.partition=gpu"])
    assert build_settings(values).workers.slurm == {"time": 5, "partition": "gpu"}
