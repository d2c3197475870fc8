"""Students on six kinds of corpus, on four language pairs. Resumable.

    python tests/benchmarks/selection_study DATA WORK [--corpus C] [--arm A] [--times N] [--seed N]

Each option can be repeated, and narrows what is run. Without DATA and WORK, it prints the tables.
A cell that is in cells.json is never run again.
"""

import argparse
import logging
from pathlib import Path

from arms import CALIBRATION, CORPORA, EVERYTHING, LONGER, SEEDS
from running import calibrate_on_the_demo, run_cells
from tables import print_tables

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("work", type=Path, nargs="?")
    parser.add_argument("--corpus", action="append", choices=CORPORA)
    parser.add_argument("--arm", action="append", choices=EVERYTHING)
    parser.add_argument("--times", action="append", type=int, help="the student's usual steps")
    parser.add_argument("--seed", action="append", type=int)
    asked = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("teachsel").setLevel(logging.INFO)
    for corpus in (asked.corpus or CORPORA) if asked.work else ():
        wanted = asked.arm or EVERYTHING, asked.times or [1, LONGER], asked.seed or SEEDS
        run_cells(corpus, asked.data, asked.work, *wanted)
    if asked.work and CALIBRATION in (asked.arm or EVERYTHING):
        calibrate_on_the_demo(asked.work)
    print_tables()
