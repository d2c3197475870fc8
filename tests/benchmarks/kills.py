"""Kill `select` at 50 seeded random moments, and compare what it ends with.

    python tests/benchmarks/kills.py

Each of five runs is killed ten times. A kill comes a random while after a random milestone, so
that the moments spread over all the stages and none is spent on start-up.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from helpers import TINY, as_options, command, results, survivors, write_corpus

RUNS, KILLS = 5, 10
SETTINGS = TINY | {
    "teacher.steps": 300,
    "teacher.checkpoints": [30, 150, 200],
    "student.steps": 100,
}
# What exists once each stage has begun.
MILESTONES = {
    "prepare": ["run.json"],
    "teacher": ["data/data-*", "profile/*/step-000030", "profile/*/step-000150"],
    "profile": ["teacher/*/step-000030", "teacher/*/step-000200", "teacher/*/step-000300"],
    "distill": ["pools/*/sources", "distilled/step*"],
    "search": ["students/*trunk*", "students/trunk*", "students/.branch*partial"],
    "verdict": ["verdict", "students/.step*partial", "students/.references*partial"],
    "results": ["search/search*", "verdict/verdict*"],
}


def main():
    work, rng = Path(tempfile.mkdtemp()), random.Random(1)
    corpus, moments, killed = write_corpus(work / "train", 1500), [], Counter()

    def select(out):
        return command("select", corpus, "-s", "en", "-t", "de", "-o", out, *as_options(SETTINGS))

    undisturbed = psutil.Popen(select(work / "undisturbed"), stdout=subprocess.DEVNULL)
    waiting = [(stage, pattern) for stage, patterns in MILESTONES.items() for pattern in patterns]
    while undisturbed.poll() is None:
        moments += [
            x for x in waiting if x not in moments and any((work / "undisturbed").glob(x[1]))
        ]
        time.sleep(0.01)
    for number in range(RUNS):
        out = work / str(number)
        for stage, pattern in sorted(rng.sample(moments, KILLS), key=moments.index):
            process = psutil.Popen(select(out), stderr=subprocess.PIPE, stdout=subprocess.DEVNULL)
            if (out / "run.json").exists():
                next(line for line in process.stderr if b"total" in line)
            while process.poll() is None and not any(out.glob(pattern)):
                time.sleep(0.002)
            time.sleep(rng.random() ** 2 * 0.3)
            children = process.children(recursive=True) if process.poll() is None else []
            if process.poll() is None:
                process.kill()
            killed[stage if process.wait() == -9 else "too late"] += 1
            assert process.returncode in (0, -9) and not survivors(children)
        subprocess.run(select(out), check=True, capture_output=True)
        assert results(out) == results(work / "undisturbed"), out
    print(f"All {RUNS} runs equal the undisturbed one. Kills by stage: {dict(killed)}")


if __name__ == "__main__":
    main()
