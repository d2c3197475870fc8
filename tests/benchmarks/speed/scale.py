"""Every stage at one and ten times its usual input."""

import shutil
import zlib

from timing import data_of, ours, show

from teachsel.formats.text import read_lines, write_lines

_STEPS = {"teacher.steps": 100, "teacher.checkpoints": [], "student.steps": 100}


def _enlarged(path, times):
    """Each copy has a word of its own, and other forms of a fifth of the words."""
    lines, larger = read_lines(path), path.with_name(f"x{times}{path.suffix}")
    words = {word for line in lines for word in line.split()}

    def copy(number):
        forms = {w: f"{w}{number}" for w in words if zlib.crc32(f"{w}{number}".encode()) % 5 == 0}
        return (" ".join([*(forms.get(w, w) for w in x.split()), str(number)]) for x in lines)

    write_lines(larger, lines if times == 1 else (x for n in range(times) for x in copy(n)))
    return larger


def run(bench):
    hansards, enja = bench.plain("hansards")[:2], bench.plain("enja")[0]
    for times in (1, 10):
        source, target = (_enlarged(path, times) for path in hansards)
        pairs, run = times * len(read_lines(hansards[0])), bench.work / "run"
        size = f"{pairs:,} pairs"
        done = ours("align", source, target)
        assert len(done.lines) == pairs
        show("`align`", size, done)
        show("`lm`", size, ours("lm", target, "--score", bench.data / "enja/dev.en"))
        options = "-s", "en", "-t", "fr", "-o", run, "--recipe", "cpu-small"
        show("`prepare`", size, ours("prepare", source.with_suffix(""), *options, settings=_STEPS))
        assert data_of(run).summary["pairs"]["train"] > 0.9 * pairs
        show("`train teacher`, 100 updates and a profile", size, ours("train", "teacher", run))
        show("`train student`, 100 updates", size, ours("train", "student", run, "--references"))
        shutil.rmtree(run)

        lines = read_lines(enja)
        # The same words turned round, so that the sentences stay distinct and in the vocabulary.
        turned = (
            x.split()[n:] + x.split()[:n] + ["."] * (n // 5) for n in range(times) for x in lines
        )
        write_lines(bench.work / "mono", map(" ".join, turned))
        shutil.copytree(bench.finished("enja"), run)
        done = ours("distill", run, "--step", 8000, "-i", bench.work / "mono", "-o", run / "out")
        assert len(read_lines(run / "out.ja")) == times * len(lines)
        show("`distill`", f"{times * len(lines):,} lines", done)
        shutil.rmtree(run)
