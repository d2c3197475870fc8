import sys
import time
from pathlib import Path

import numpy as np
import psutil
import torch

import teachsel
from teachsel.corpus.synthetic import generate
from teachsel.formats.text import write_lines
from teachsel.formats.token_arrays import Sentences
from teachsel.models.architectures import ARCHITECTURES
from teachsel.models.base import VocabularySizes
from teachsel.settings import schema
from teachsel.store.files import file_hash

DEVICES = ["cpu", *(["cuda"] if torch.cuda.is_available() else [])]
TEACHER_ARCHITECTURES = ("transformer", "lstm", "decoder-only", "lstm2d")
TEACHERS = [
    ("transformer", {}),
    ("transformer", {"norm": "post", "joint": False, "learned_positions": 50, "tie": "none"}),
    ("decoder-only", {}),
    ("lstm", {}),
    ("lstm", {"attention": False}),
    ("lstm2d", {}),
    ("lstm2d", {"encode_source": False}),
]
STUDENTS = [
    ("vanilla", {}),
    ("vanilla", {"copy_source": False, "norm": "post"}),
    ("glat", {}),
    ("cmlm", {}),
    ("ctc", {}),
    ("ctc", {"glancing": True}),
]
SHAPE = {"dim": 32, "ffn_dim": 64, "heads": 2, "encoder_layers": 2, "decoder_layers": 2}
_TRAINING = {"dim": 48, "ffn_dim": 96, "heads": 2, "batch_tokens": 512, "learning_rate": 8e-3}
TINY = {
    **{f"{role}.{name}": x for role in ("teacher", "student") for name, x in _TRAINING.items()},
    "data.subwords": "none",
    "data.held_out_size": 100,
    "data.carved_size": 100,
    "teacher.steps": 600,
    "teacher.checkpoints": [2, 30, 100, 200, 300, 400],
    "student.steps": 260,
    "search.trials": 4,
    "search.shortlist": 2,
    "search.min_bleu_share": 0.3,
    "verdict.seeds": 2,
}


def as_options(overrides):
    return [x for name, value in overrides.items() for x in ("--set", f"{name}={value}")]


def write_corpus(prefix, pairs):
    text = generate(pairs)["train"]
    return write_pairs(prefix, text.source, text.target)


def write_pairs(prefix, source, target, languages=("en", "de")):
    for language, lines in zip(languages, (source, target), strict=True):
        write_lines(Path(f"{prefix}.{language}"), lines)
    return prefix


def random_sentences(lengths, seed=0, size=20):
    random = np.random.default_rng(seed)
    return Sentences.from_lists([random.integers(4, size, length) for length in lengths])


def settings_for(arch, **changes):
    section = schema.Teacher if arch in TEACHER_ARCHITECTURES else schema.Student
    return section(**{"arch": arch, **SHAPE, **changes})


def make_model(arch, size=20, joint=True, **changes):
    torch.manual_seed(0)
    sizes = VocabularySizes(size, size, joint)
    return ARCHITECTURES[arch](settings_for(arch, **changes), sizes).eval()


def command(*arguments):
    return [sys.executable, "-m", "teachsel", *map(str, arguments)]


def results(run):
    """All that a run has found, without what depends on the clock or on where the run lies."""
    timeless = {"seconds": True, "run": True, "results": True, "student": {"speeds"}}
    report = teachsel.load_report(run).model_dump(exclude=timeless)
    files = [*run.glob("selected/train.*"), *run.glob("teacher/*/step-*/model.safetensors")]
    files += run.glob("selected/student/model.safetensors")
    return report, {str(path.relative_to(run)): file_hash(path) for path in files}


def wait_until(condition, process, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.01)


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=3)
    return [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
