import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from helpers import TINY, write_corpus

import teachsel
from teachsel.cli.main import main
from teachsel.cores import cores
from teachsel.engines.hardware import tune_process

tune_process(cores())


@pytest.fixture(scope="session")
def data():
    """The folder of real corpora and reference outputs that TEACHSEL_DATA names."""
    if not os.environ.get("TEACHSEL_DATA"):
        pytest.skip("TEACHSEL_DATA is not set")
    return Path(os.environ["TEACHSEL_DATA"]).resolve()


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "train", 3000)


@pytest.fixture(scope="session")
def finished_run(corpus, tmp_path_factory):
    """Shared by all tests, which must leave it as it is."""
    out = tmp_path_factory.mktemp("runs") / "tiny"
    return teachsel.select(corpus, source="en", target="de", out=out, overrides=TINY)


@pytest.fixture
def run(finished_run, tmp_path):
    """A copy of the finished run, in a place with a space in its name."""
    return Path(shutil.copytree(finished_run, tmp_path / "my run"))


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    def call(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["teachsel", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        result = Result(stop.value.code, *capsys.readouterr())
        assert result.code == code, result.err
        return result

    return call


def pytest_addoption(parser):
    parser.addoption("--mutations", type=int, default=40, help="of each of fairseq's files")


@pytest.fixture
def mutations(request):
    return request.config.getoption("--mutations")
