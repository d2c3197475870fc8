"""Several processes on one model, and jobs on a real Slurm."""

import os
import shutil
import socket
import subprocess
import sys
import time

import optuna
import psutil
import pytest
import torch
from helpers import TINY, command, survivors, wait_until

import teachsel
from teachsel.engines.model_folder import load_weights
from teachsel.store.run_folder import RunFolder

# In two parts, as two processes take it, so that dropout is the same too.
SHORT = TINY | {"precision": "float32", "analysis.contributions": False, "search.trials": 0}
SHORT |= {"teacher.steps": 120, "teacher.checkpoints": [1, 20], "teacher.accumulate": 2}
SHORT |= {"student.steps": 10, "student.accumulate": 2, "verdict.seeds": 0}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def torchrun(*arguments):
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    launcher += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    arguments = [*launcher, *command(*arguments)[1:]]
    return psutil.Popen(
        arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )


def test_two_processes_update_as_one_does_and_either_resumes_the_other(
    corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("teachsel.engines.hardware.cores", lambda: 1)
    options = {"source": "en", "target": "de", "device": "cpu", "overrides": SHORT}
    alone = RunFolder.open(teachsel.select(corpus, out=tmp_path / "alone", **options))
    run = teachsel.prepare(corpus, out=tmp_path / "together", **options)

    process = torchrun("train", "teacher", run)
    wait_until(lambda: any(run.glob("profile/*/step-000020")), process)
    children = process.children(recursive=True)
    process.terminate()
    assert "run the same command again" in process.communicate()[1]
    assert not survivors(children)
    assert list(RunFolder.open(run).checkpoints) == [1, 20]
    shutil.copytree(run, tmp_path / "resumed alone")
    teachsel.train_teacher(tmp_path / "resumed alone")

    process = torchrun("select", run)
    printed, said = process.communicate()
    assert process.returncode == 0 and printed.count("Teacher checkpoints") == 1, said
    together = RunFolder.open(run)
    pairs = [(alone.checkpoints[step], together.checkpoints[step]) for step in (1, 20, 120)]
    pairs.append(
        (alone.checkpoints[120], RunFolder.open(tmp_path / "resumed alone").checkpoints[120])
    )
    for models in [*pairs, (alone.student, together.student)]:
        torch.testing.assert_close(*map(load_weights, models), atol=1e-6, rtol=0)


def test_the_study_can_live_at_a_storage_url(run, tmp_path):
    expected, url = teachsel.load_report(run).trials, f"sqlite:///{tmp_path}/study.db"
    for _ in range(2):
        shutil.rmtree(run / "search")
        teachsel.select(run, overrides={"workers.storage": url})
    study = optuna.load_study(study_name=None, storage=url)
    assert [trial.value for trial in study.trials] == [trial.dev_bleu for trial in expected]


def test_waiting_checkpoints_are_profiled_side_by_side(run, monkeypatch):
    monkeypatch.setattr("teachsel.pipeline.profiling._LEAST_CHECKPOINTS_FOR_A_WORKER", 1)
    expected = RunFolder.open(run).profiles
    shutil.rmtree(run / "profile")
    for ours, theirs in zip(teachsel.profile(run), expected, strict=True):
        assert ours.numbers() == pytest.approx(theirs.numbers(), abs=1e-4)


SLURM_CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={home}/munge.socket,cred_expire=5
SlurmUser=root
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
KillWait=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=main Nodes=ALL Default=YES
"""


@pytest.fixture
def slurm(tmp_path_factory, monkeypatch):
    """A cluster of this machine alone, on loopback."""
    if not (shutil.which("slurmctld") and shutil.which("slurmd") and os.geteuid() == 0):
        pytest.skip("needs Slurm's daemons, and root")
    home, host = tmp_path_factory.mktemp("slurm"), socket.gethostname().partition(".")[0]
    ports = free_port(), free_port()
    (home / "slurm.conf").write_text(SLURM_CONF.format(home=home, host=host, ports=ports))
    monkeypatch.setenv("SLURM_CONF", str(home / "slurm.conf"))
    subprocess.run(["mungekey", "--keyfile", home / "munge.key"], check=True)
    munged = ["munged", "--foreground", "--force", f"--socket={home}/munge.socket"]
    munged += [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
    daemons = []
    try:
        for arguments in (munged, ["slurmctld", "-D"], ["slurmd", "-D"]):
            daemons.append(subprocess.Popen(arguments))
            wait_until((home / "munge.socket").exists, daemons[0])
        wait_until(lambda: "idle" in said("sinfo"), daemons[-1], seconds=30)
        yield
    finally:
        for daemon in reversed(daemons):
            daemon.terminate()
            daemon.wait()


def said(*arguments):
    time.sleep(0.1)
    return subprocess.run(arguments, capture_output=True, text=True).stdout


def test_jobs_run_on_slurm_and_a_pre_empted_one_resumes(slurm, run, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    options = ["train", "student", run, "--step", 300, "--set", "student.steps=700", "--seed", 9]
    local = shutil.copytree(run, run.with_name("local"))
    expected = subprocess.Popen(command(*options[:2], local, *options[3:]))
    process = subprocess.Popen(command(*options, "--set", "workers.backend=slurm"))
    wait_until(lambda: any(run.glob("students/.step*/scratch/state*")), process)
    (job,) = said("squeue", "--noheader", "--states=running", "--format=%A").split()
    # What Slurm sends ahead of a pre-emption, under submitit's settings.
    subprocess.run(["scancel", "--signal=USR2", job], check=True)
    wait_until(lambda: "Restarts=1" in said("scontrol", "show", "job", job), process)
    assert (process.wait(120), expected.wait()) == (0, 0)
    students = (RunFolder.open(each).student for each in (run, local))
    torch.testing.assert_close(*map(load_weights, students), atol=0, rtol=0)
