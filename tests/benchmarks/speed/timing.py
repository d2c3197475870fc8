"""Time a process, and find the inputs that the jobs share."""

import os
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import teachsel
from teachsel.analysis.quality import Scorer
from teachsel.corpus.dataset import Dataset
from teachsel.formats.text import read_lines, write_lines
from teachsel.store.run_folder import RunFolder

# Languages, and the names of the dev and test sets.
CORPORA = {
    "enja": ("en", "ja", "dev", "test"),
    "multi30k": ("en", "de", "val", "test_2016_flickr"),
    "hansards": ("en", "fr", None, None),
}
_SECONDS_BETWEEN_MEMORY_READINGS = 0.2


@dataclass(frozen=True)
class Timed:
    """`memory` is the peak sum of the resident sizes of the process and its children."""

    seconds: float
    memory: int
    printed: str = ""

    def __add__(self, other):
        return Timed(self.seconds + other.seconds, max(self.memory, other.memory), other.printed)

    def __str__(self):
        return f"{self.seconds:.{1 if self.seconds < 100 else 0}f} s, {self.memory / 1e9:.1f} GB"

    @property
    def lines(self):
        return self.printed.split("\n")[:-1]


def timed(*command, stdin=os.devnull):
    environment = os.environ | {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"}
    if "teachsel" not in command:
        # Importing teachsel set this, and a peer should run with its own default.
        environment.pop("GOMP_SPINCOUNT", None)
    with (
        Path(stdin).open("rb") as given,
        tempfile.TemporaryFile() as out,
        tempfile.TemporaryFile() as err,
    ):
        started, memory = time.monotonic(), 0
        process = psutil.Popen(
            list(map(str, command)), stdin=given, stdout=out, stderr=err, env=environment
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                tree = [process, *process.children(recursive=True)]
                memory = max(memory, sum(each.memory_info().rss for each in tree))
            with suppress(psutil.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_MEMORY_READINGS)
        seconds = time.monotonic() - started
        out.seek(0), err.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{err.read().decode()[-3000:]}")
        return Timed(seconds, memory, out.read().decode())


def ours(*arguments, settings=None):
    options = [x for name, value in (settings or {}).items() for x in ("--set", f"{name}={value}")]
    return timed(sys.executable, "-m", "teachsel", *arguments, *options)


def script(name, *arguments):
    return timed(sys.executable, Path(__file__).with_name(name), *arguments)


def show(job, text, mine, peer=None, check=""):
    ratio = f"{peer.seconds / mine.seconds:.1f}" if peer else ""
    print(f"| {job} | {text} | {mine} | {peer or ''} | {ratio} | {check} |", flush=True)


def data_of(run):
    return Dataset(RunFolder.open(run).result("data"))


def bleu(run, lines, references):
    is_tokenised = teachsel.load_report(run).languages[1] == "ja"
    return Scorer(references, "none" if is_tokenised else "13a").bleu(lines).score


def unseen_bleu(run, model):
    """On the dev and held-out sets together, decoded alike for every model."""
    data = data_of(run)
    source, target = (
        data.lines("dev", x) + data.lines("held-out", x) for x in ("source", "target")
    )
    return bleu(run, teachsel.translate(model, source, exact=True), target)


@dataclass(frozen=True)
class Bench:
    data: Path
    runs: Path
    work: Path

    def options(self, corpus):
        source, target, dev, test = CORPORA[corpus]
        given = {"dev": dev, "test": test}
        options = {name: self.data / corpus / part for name, part in given.items() if part}
        return options | {"source": source, "target": target, "recipe": "cpu-small"}

    def finished(self, corpus):
        if not (self.runs / corpus / "selected/student").exists():
            options = self.options(corpus) | {"overrides": {"decoding.prune": 0}}
            teachsel.select(self.data / corpus / "train", out=self.runs / corpus, **options)
        return self.runs / corpus

    def prepared(self, corpus, settings, prefix=None, name="run"):
        prefix, out = prefix or self.data / corpus / "train", self.work / name
        return teachsel.prepare(prefix, out=out, overrides=settings, **self.options(corpus))

    def plain(self, corpus, lines=None):
        """The two sides as plain files, and their prefix."""
        prefix = self.work / corpus
        files = [Path(f"{prefix}.{language}") for language in CORPORA[corpus][:2]]
        for file in files:
            (original,) = (self.data / corpus).glob(f"train{file.suffix}*")
            write_lines(file, read_lines(original)[:lines])
        return *files, prefix
