"""How many jobs run at once."""

import time
from functools import partial

import pytest
import torch

from teachsel.engines.hardware import Hardware
from teachsel.engines.jobs import Job
from teachsel.engines.workers import Workers
from teachsel.settings import schema


@pytest.fixture
def workers_on(monkeypatch, tmp_path):
    def build(cores, **settings):
        for module in ("workers", "processes"):
            monkeypatch.setattr(f"teachsel.engines.{module}.cores", lambda: cores)
        cpu = Hardware(torch.device("cpu"), "float32")
        return Workers(cpu, schema.Workers(**settings), tmp_path)

    return build


@pytest.mark.parametrize(
    ("cores", "settings", "jobs", "rounds"),
    [
        (2, {}, 9, 4.5),
        (4, {}, 9, 2.25),
        (2, {}, 4, 2),
        (1, {}, 9, 9),
        (4, {}, 7, 2),
        (2, {"most": 2}, 9, 5),
        (8, {}, 9, 2),
        (8, {"most": 9}, 9, 1.125),
    ],
)
def test_a_lone_last_job_shares_the_cores_within_the_limit(
    workers_on, cores, settings, jobs, rounds
):
    assert workers_on(cores, **settings).rounds(jobs) == rounds


def test_three_of_five_jobs_start_together_on_two_cores_with_a_thread_each(workers_on, tmp_path):
    def work(number):
        (tmp_path / f"started-{number}").touch()
        deadline = time.monotonic() + 60
        while len(list(tmp_path.glob("started-*"))) < 3:
            assert time.monotonic() < deadline, "The third job never started."
            time.sleep(0.01)
        others_done = len(list(tmp_path.glob("done-*")))
        (tmp_path / f"done-{number}").write_text(f"{others_done} {torch.get_num_threads()}")

    jobs = [Job(tmp_path / f"done-{number}", partial(work, number)) for number in range(5)]
    workers_on(2).run("jobs", jobs, are_long=True)
    others_done, threads = zip(*(map(int, x.result.read_text().split()) for x in jobs), strict=True)
    assert set(threads) == {1}
    # After the first three, only two run at once.
    assert others_done[3] >= 2 and others_done[4] >= 3
