"""A model on disk: weights, settings and vocabulary, loadable with nothing else."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch

from teachsel.corpus.vocabularies import Vocabularies
from teachsel.errors import TeachselError
from teachsel.models.architectures import ARCHITECTURES
from teachsel.models.base import Model, VocabularySizes
from teachsel.settings import schema
from teachsel.store.files import read_json, write_json
from teachsel.store.run_folder import DESCRIPTION
from teachsel.store.tensors import Tensors, load_tensors, save_tensors

FORMAT_VERSION = 1
WEIGHTS = "model.safetensors"
LONGEST_SOURCE = 4096


@dataclass(frozen=True)
class Blueprint:
    """All of a model but its weights."""

    settings: schema.Teacher | schema.Student
    vocabularies: Vocabularies

    @property
    def is_teacher(self) -> bool:
        return isinstance(self.settings, schema.Teacher)

    @property
    def longest_source(self) -> int:
        """In tokens, without the start and end symbols."""
        positions = self.settings.learned_positions
        return min(positions - 2, LONGEST_SOURCE) if positions else LONGEST_SOURCE

    def build(self, seed: int = 0) -> Model:
        torch.manual_seed(seed)
        words = self.vocabularies
        sizes = VocabularySizes(words.source.size, words.target.size, words.joint)
        return ARCHITECTURES[self.settings.arch](self.settings, sizes)

    def save(self, folder: Path, weights: Tensors, **facts: Any) -> None:
        save_tensors(folder / WEIGHTS, weights)
        self.vocabularies.save(folder)
        description = {
            "format": FORMAT_VERSION,
            "role": "teacher" if self.is_teacher else "student",
            "settings": self.settings.model_dump(),
            "vocabulary_sha256": self.vocabularies.digests,
            **facts,
        }
        write_json(folder / DESCRIPTION, description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_json(folder / DESCRIPTION)
        if not isinstance(description, dict) or description.get("format") != FORMAT_VERSION:
            raise TeachselError(f"{folder} is not a model of this release. Upgrade teachsel.")
        vocabularies = Vocabularies.load(folder)
        if vocabularies.digests != description["vocabulary_sha256"]:
            raise TeachselError(f"The model in {folder} was trained with another vocabulary.")
        section = schema.Teacher if description["role"] == "teacher" else schema.Student
        return cls(section(**description["settings"]), vocabularies)


def load_weights(folder: Path) -> Tensors:
    return load_tensors(folder / WEIGHTS)


def average_weights(models: Iterable[Tensors]) -> Tensors:
    total: Tensors = {}
    count = 0
    for weights in models:
        total = {name: total.get(name, 0) + tensor.double() for name, tensor in weights.items()}
        count += 1
    return {name: (tensor / count).float() for name, tensor in total.items()}
