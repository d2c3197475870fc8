"""Nothing finished is lost or silently wrong, whatever stops a run."""

import os
import random
import resource
import signal
import subprocess
import time

import psutil
import pytest
import torch
from helpers import TINY, as_options, command, results, survivors, wait_until, write_corpus

import teachsel
from teachsel import TeachselError
from teachsel.cores import cores
from teachsel.interrupts import stopped_by
from teachsel.store import tensors
from teachsel.store.run_folder import RunFolder

STUDENT_IN_A_WORKER = "students/.branch*/scratch/state*"


def test_a_run_that_is_stopped_in_every_way_ends_with_the_same_results(
    corpus, finished_run, tmp_path
):
    out, rng = tmp_path / "run", random.Random(0)
    select = command("select", corpus, "-s", "en", "-t", "de", "-o", out, *as_options(TINY))

    def stopped(moment, stop, delay=0.0):
        process = psutil.Popen(select, stderr=subprocess.PIPE, text=True, start_new_session=True)
        wait_until(lambda: any(out.glob(moment)), process)
        time.sleep(delay)
        children = process.children(recursive=True)
        stop(process)
        said = process.communicate()[1]
        assert not survivors(children)
        assert "Traceback" not in said
        return process.returncode, said

    def kill_a_worker(process):
        max(process.children(), key=lambda child: child.memory_info().rss).kill()

    stopped("run.json", psutil.Process.kill)
    stopped("teacher/*/step-000100", psutil.Process.kill, rng.random())
    status, said = stopped("teacher/*/step-000400", psutil.Process.terminate)
    assert status == 143 and "run the same command again" in said
    stopped("distilled/.step*", psutil.Process.kill, rng.random())
    stopped(STUDENT_IN_A_WORKER, psutil.Process.kill)
    # A terminal sends Ctrl-C to the whole group.
    status, said = stopped("students/.step*-seed*", lambda x: os.killpg(x.pid, signal.SIGINT), 0.3)
    assert status == 130 and "run the same command again" in said
    assert any(out.glob("students/.step*-seed*/scratch/state*"))
    if cores() > 1:
        status, said = stopped("students/.references*", kill_a_worker)
        assert status == 2 and "A worker process died" in said
    subprocess.run(select, check=True)
    assert results(out) == results(finished_run)


def test_a_full_disk_is_named_and_the_run_goes_on_later(corpus, tmp_path):
    settings = as_options(TINY | {"teacher.steps": 3})
    subprocess.run(
        command("prepare", corpus, "-s", "en", "-t", "de", "-o", tmp_path, *settings), check=True
    )
    train = command("train", "teacher", tmp_path)
    full = subprocess.run(
        train, capture_output=True, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)),
    )  # fmt: skip
    assert full.returncode == 2 and "Make room on the disk" in full.stderr
    assert not any(tmp_path.glob("teacher/*/*"))
    assert teachsel.train_teacher(tmp_path).name == "step-000003"


@pytest.mark.parametrize(
    "damage", [lambda x: x[: len(x) // 2], lambda x: x[:-3] + bytes([x[-3] ^ 1]) + x[-2:]]
)
@pytest.mark.parametrize(
    ("pattern", "arguments"),
    [
        ("teacher/*/step-000600/model.safetensors", "distill {run} -o {run}/x --step 600 --beam 2"),
        ("teacher/*/step-000600/model.json", "distill {run} -o {run}/x --step 600 --beam 2"),
        ("data/*/dev.target", "select {run}"),
        ("data/*/train.target.tokens.npy", "train student {run} --references --seed 9"),
        ("distilled/step-000600*/train.target", "distill {run} -o {run}/x --step 600"),
        ("profile/*/step-000100/metrics.json", "report {run}"),
        ("verdict/*/verdict.json", "report {run}"),
        ("run.json", "report {run}"),
    ],
)
def test_a_truncated_or_altered_file_is_named(run, cli, pattern, arguments, damage):
    (path,) = run.glob(pattern)
    path.write_bytes(damage(path.read_bytes()))
    assert str(path) in cli(*(x.format(run=run) for x in arguments.split()), code=2).err


def test_a_stale_lock_or_half_a_journal_stops_nothing(run):
    expected, search = results(run), RunFolder.open(run).result("search")
    unfinished = search.rename(search.with_name(f".{search.name}.partial"))
    (unfinished / "journal.log").write_text('{"op_code": 0, "wor')
    (unfinished / "journal.log.lock").symlink_to("journal.log")
    (run / ".lock").write_text("12345\n")
    teachsel.select(run)
    assert results(run) == expected


def test_a_changed_corpus_is_named_and_never_served_old_results(tmp_path, caplog):
    options = {"source": "en", "target": "de", "out": tmp_path / "run"}
    first = RunFolder.open(teachsel.prepare(write_corpus(tmp_path / "c", 200), **options)).info
    second = RunFolder.open(teachsel.prepare(write_corpus(tmp_path / "c", 201), **options)).info
    assert "the train text" in caplog.text
    assert not set(first.stages.values()) & set(second.stages.values())


def test_a_password_is_never_stored(corpus, tmp_path):
    storage = {"workers.storage": "postgresql://me:secret@localhost/db"}
    with pytest.raises(TeachselError, match="environment") as refusal:
        teachsel.prepare(corpus, source="en", target="de", out=tmp_path, overrides=storage)
    assert "secret" not in str(refusal.value)


def test_any_locale_gives_the_same_output(tmp_path):
    (tmp_path / "größe.txt").write_text("größe 語\nb größe\n", encoding="utf-8")
    outputs = []
    for locale in ("C.UTF-8", "POSIX"):
        environment = os.environ | {"LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        arguments = command("lm", tmp_path / "größe.txt", "--order", 2, "--arpa", "/dev/stdout")
        outputs.append(
            subprocess.run(arguments, env=environment, capture_output=True, check=True).stdout
        )
    assert outputs[0] == outputs[1] and "語".encode() in outputs[0]


class Signalled:
    """Like a storage that safetensors hands over: torch replaces its errors with a ValueError."""

    def __init__(self, number):
        self.number = number

    def __len__(self):
        return 1

    def __getitem__(self, index):
        signal.raise_signal(self.number)
        return [0][index]


def test_a_stop_that_a_library_turns_into_another_error_is_still_a_stop():
    with pytest.raises(KeyboardInterrupt) as raised, stopped_by(signal.default_int_handler):
        torch.tensor(Signalled(signal.SIGTERM))
    assert isinstance(raised.value.__context__, ValueError)
    with pytest.raises(ValueError, match="no signal"), stopped_by(signal.default_int_handler):
        raise ValueError("no signal")


def test_ctrl_c_while_python_loads_weights_is_a_keyboard_interrupt(monkeypatch, tmp_path):
    monkeypatch.setattr(tensors, "load_file", lambda _: torch.tensor(Signalled(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        tensors.load_tensors(tmp_path / "model.safetensors")
