"""What the pipeline asks of whatever trains and decodes its models."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from teachsel.corpus.dataset import Dataset, Pairs
from teachsel.corpus.vocabularies import SIDES
from teachsel.engines.model_folder import Blueprint
from teachsel.engines.translator import Translator
from teachsel.formats.token_arrays import Sentences
from teachsel.settings import schema

DevBleu = Callable[[Translator], float]


@dataclass(frozen=True)
class Task:
    """One model to train: on the mix of `corpora`, from scratch or from the model `start`."""

    name: str
    settings: schema.Teacher | schema.Student
    prepared: Path
    corpora: tuple[Path, ...]
    seed: int
    start: Path | None = None

    @property
    def blueprint(self) -> Blueprint:
        return Blueprint(self.settings, Dataset(self.prepared).vocabularies)

    def pairs(self) -> Pairs:
        sides = ([Dataset(corpus).tokens(side) for corpus in self.corpora] for side in SIDES)
        source, target = (x[0] if len(x) == 1 else Sentences.concatenate(x) for x in sides)
        return source, target


class Engine(Protocol):
    """Both kinds of training resume, and both end in model folders."""

    def train_teacher(self, task: Task, folder: Path) -> Iterator[int]:
        """Yield each checkpoint's step once it is saved in `folder`."""

    def train_student(self, task: Task, folder: Path, dev_bleu: DevBleu) -> None:
        """Save the average of the last checkpoints as `folder`."""

    def translator(self, model: Path) -> Translator: ...
