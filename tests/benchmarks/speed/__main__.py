"""teachsel beside its peers, as whole processes. Run it on an idle machine.

    python tests/benchmarks/speed DATA RUNS [JOB ...]

DATA holds the corpora enja, multi30k and hansards. RUNS holds the runs enja and multi30k of the
results page, which are made if they are missing. The peers come from PATH: fairseq's commands,
fast_align, lmplz and query. The job gpu is run only when it is named.
"""

import argparse
import logging
import tempfile
from pathlib import Path

import architectures
import decoding
import gpu
import scale
import selection
import tools
import training
from timing import Bench

JOBS = {
    "training": training.run,
    "decoding": decoding.teachers,
    "student": decoding.students,
    "align": tools.align,
    "lm": tools.language_models,
    "prepare": tools.prepare,
    "select": selection.run,
    "startup": tools.startup,
    "architectures": architectures.run,
    "scale": scale.run,
    "gpu": gpu.run,
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=Path)
    parser.add_argument("jobs", nargs="*", help=", ".join(JOBS))
    arguments = parser.parse_args()
    logging.getLogger("teachsel").setLevel(logging.ERROR)
    print("| Job | Input | teachsel | Peer | Ratio | Check |\n|---|---|---|---|---|---|")
    for job in arguments.jobs or [job for job in JOBS if job != "gpu"]:
        with tempfile.TemporaryDirectory() as work:
            JOBS[job](Bench(arguments.data.resolve(), arguments.runs.resolve(), Path(work)))


if __name__ == "__main__":
    main()
