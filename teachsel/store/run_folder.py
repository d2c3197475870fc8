"""The run folder: run.json, and where each stage's current result lies."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, Self

from filelock import FileLock, Timeout
from pydantic import Field, ValidationError

from teachsel.errors import TeachselError
from teachsel.store.files import make_key, read_json, staging_path
from teachsel.store.records import Assessment, Checkpoint, Record, Reference, Search, Verdict

FORMAT_VERSION = 1
METRICS, SEARCH, VERDICT = "metrics.json", "search.json", "verdict.json"
REFERENCE, SENTENCES, EXAMPLES = "reference", "sentences.json", "examples.json"
EXAMPLE_SOURCES = "source-examples.json"
MANIFEST, SUMMARY, DESCRIPTION = "manifest.json", "summary.json", "model.json"
ASSESSMENT, STOP, BUDGET = "student.json", "stop.json", "budget.json"
_STAGES = {"data", "teacher", "distilled", "profile", "search", "verdict"}
_LOCK = ".lock"
_PACKAGES = ("teachsel", "torch", "numpy", "numba", "optuna", "sacrebleu", "sentencepiece")
# What a run starts from: a corpus to train on, or another toolkit's checkpoints or translations.
Kind = Literal["corpus", "imported", "translations"]
_HOLDINGS = {
    "corpus": "a corpus and its models",
    "imported": "an imported teacher, so name it alone to go on with it",
    "translations": "profiles but no models",
}


class RunInfo(Record):
    format: int = FORMAT_VERSION
    kind: Kind = "corpus"
    recipe: str
    precision: str
    settings: dict[str, Any]
    inputs: dict[str, str]
    versions: dict[str, str]
    stages: dict[str, str]
    # By key, so that going back to earlier settings brings their times back too.
    seconds: dict[str, float] = Field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        """Keys become paths, so they must be plain names."""
        plain = all(re.fullmatch(r"\w[\w-]*", key) for key in self.stages.values())
        return plain and set(self.stages) >= _STAGES


def installed_versions() -> dict[str, str]:
    return {package: version(package) for package in _PACKAGES}


def step_name(step: int) -> str:
    return f"step-{step:06}"


def teacher_name(steps: Sequence[int]) -> str:
    """Of one checkpoint, or of the average of several."""
    return step_name(steps[0]) if len(steps) == 1 else f"average-{'-'.join(map(str, steps))}"


def saved_steps(folder: Path) -> dict[int, Path]:
    found = {path.name.removeprefix("step-"): path for path in folder.glob("step-*")}
    return dict(sorted((int(step), path) for step, path in found.items() if step.isdecimal()))


def is_run(path: Path) -> bool:
    return (path / "run.json").is_file()


def check_usable(path: Path, *kinds: Kind) -> None:
    """A run only goes where it can overwrite nothing."""
    if is_run(path) and (kind := RunFolder.open(path).info.kind) not in kinds:
        held = _HOLDINGS[kind]
        raise TeachselError(f"{path} holds {held}. This command needs another run folder.")
    ours = {path / _LOCK, staging_path(path / "run.json")}
    if path.exists() and not is_run(path) and (path.is_file() or set(path.iterdir()) - ours):
        raise TeachselError(f"{path} exists and is not a run folder. Choose a new or empty one.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / _LOCK).acquire(timeout=0)
    except Timeout:
        raise TeachselError(f"Another teachsel is working in {path}. Wait for it to end.") from None
    with lock:
        yield


class RunFolder:
    def __init__(self, path: Path, info: RunInfo) -> None:
        self.path, self.info = path, info

    @classmethod
    def open(cls, path: Path) -> Self:
        if not is_run(path):
            raise TeachselError(f"{path} is not a run folder. Make one with prepare or select.")
        try:
            info = RunInfo.model_validate(read_json(path / "run.json"))
        except ValidationError:
            info = None
        if info is None or info.format != FORMAT_VERSION or not info.is_whole:
            raise TeachselError(f"{path / 'run.json'} is not a run that this teachsel can read.")
        return cls(path, info)

    def save(self) -> None:
        self.info.save(self.path / "run.json")

    def result(self, stage: str) -> Path:
        return self.path / stage / self.info.stages[stage]

    @property
    def final_step(self) -> int:
        stop = self.decision(STOP)
        return read_json(stop)["step"] if stop.exists() else self.info.settings["teacher"]["steps"]

    def decision(self, name: str) -> Path:
        """What was settled on the way to the search, and holds when it resumes."""
        return self.path / "decisions" / self.info.stages["search"] / name

    @property
    def checkpoints(self) -> dict[int, Path]:
        return self._until_final("teacher")

    @property
    def profiles(self) -> list[Checkpoint]:
        return [Checkpoint.load(x / METRICS) for x in self._until_final("profile").values()]

    def _until_final(self, stage: str) -> dict[int, Path]:
        """A teacher that stopped early may have gone further under other settings."""
        final = self.final_step
        return {step: x for step, x in saved_steps(self.result(stage)).items() if step <= final}

    @property
    def reference(self) -> Reference | None:
        return Reference.load_if_present(self.result("profile") / REFERENCE / METRICS)

    @property
    def search(self) -> Search | None:
        return Search.load_if_present(self.result("search") / SEARCH)

    @property
    def verdict(self) -> Verdict | None:
        return Verdict.load_if_present(self.result("verdict") / VERDICT)

    @property
    def student(self) -> Path | None:
        return self.result("students") if "students" in self.info.stages else None

    @property
    def assessed(self) -> Path:
        """Where the student's measures lie. They compare it with the teacher."""
        stages = self.info.stages
        key = make_key("student", 1, stages.get("students"), stages["distilled"])
        return self.path / "assessments" / key

    @property
    def assessment(self) -> Assessment | None:
        return Assessment.load_if_present(self.assessed / ASSESSMENT)

    @property
    def published(self) -> Path:
        return self.path / "selected"

    @property
    def published_is_current(self) -> bool:
        """After a change of settings, it holds the earlier result until there is a new one."""
        manifest = self.published / MANIFEST
        return manifest.exists() and read_json(manifest)["search"] == self.info.stages["search"]

    def set_student(self, folder: Path) -> None:
        self.info.stages["students"] = folder.name
        self.save()

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        """Add the block's wall time to the stage's, less that of any stage timed within it."""
        started, counted = time.monotonic(), sum(self.info.seconds.values())
        yield
        seconds, key = self.info.seconds, self.info.stages[stage]
        within = sum(seconds.values()) - counted
        seconds[key] = seconds.get(key, 0) + time.monotonic() - started - within
        self.save()
