"""`align` and `lm` beside fast_align, lmplz and query from PATH, each as whole processes.

python tests/benchmarks/tools_speed.py SOURCE_FILE TARGET_FILE
"""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from teachsel.formats.text import read_lines, write_lines

TEACHSEL = [sys.executable, "-m", "teachsel"]


def timed(*command, stdin=None):
    started = time.monotonic()
    text = stdin.read_bytes() if stdin else b""
    done = subprocess.run(list(map(str, command)), input=text, capture_output=True, check=True)
    return done.stdout.decode(), time.monotonic() - started


def links(text):
    return {(n, link) for n, line in enumerate(text.split("\n")) for link in line.split()}


def show(job, ours, theirs, agreement):
    print(f"{job:6} {ours:5.1f} s, peer {theirs:5.1f} s, ratio {theirs / ours:4.1f}; {agreement}")


def align(work):
    theirs, their_time = timed("fast_align", "-d", "-o", "-v", "-i", work / "both")
    ours, our_time = timed(*TEACHSEL, "align", work / "source", work / "target")
    ours, theirs = links(ours), links(theirs)
    show("align", our_time, their_time, f"{len(ours & theirs) / len(ours | theirs):.2%} of links")


def language_models(work):
    theirs, their_time = [], 0
    for order in range(2, 6):
        files = "--text", work / "target", "--arpa", work / "arpa"
        their_time += timed("lmplz", "-o", order, "-S", "1G", "--discount_fallback", *files)[1]
        scores, seconds = timed("query", "-v", "sentence", work / "arpa", stdin=work / "scored")
        theirs.append(re.findall(r"Total: (\S+)", scores))
        their_time += seconds
    ours, our_time = timed(*TEACHSEL, "lm", work / "target", "--score", work / "scored")
    gap = np.abs(np.loadtxt(ours.splitlines()[1:]) - np.array(theirs, dtype=float).T).max()
    show("lm", our_time, their_time, f"scores within {gap:.5f}")


def main():
    source, target = (read_lines(Path(name)) for name in sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_lines(work / "source", source)
        write_lines(work / "target", target)
        write_lines(work / "scored", target[:1000])
        write_lines(work / "both", map(" ||| ".join, zip(source, target, strict=True)))
        align(work)
        language_models(work)


if __name__ == "__main__":
    main()
