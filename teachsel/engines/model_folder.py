"""A model on disk: weights, settings and vocabulary, loadable with nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from teachsel.corpus.vocabulary import Vocabularies
from teachsel.errors import TeachselError
from teachsel.models.architectures import ARCHITECTURES
from teachsel.models.base import Model, VocabularySizes
from teachsel.settings import schema
from teachsel.store.files import read_json, write_json

FORMAT_VERSION = 1
WEIGHTS = "model.safetensors"
DESCRIPTION = "model.json"
Weights = dict[str, Tensor]


@dataclass(frozen=True)
class Blueprint:
    """All of a model but its weights."""

    settings: schema.Teacher | schema.Student
    vocabularies: Vocabularies

    def build(self, seed: int = 0) -> Model:
        torch.manual_seed(seed)
        words = self.vocabularies
        sizes = VocabularySizes(words.source.size, words.target.size, words.joint)
        return ARCHITECTURES[self.settings.arch](self.settings, sizes)

    def save(self, folder: Path, weights: Weights, **facts: Any) -> None:
        save_file(weights, folder / WEIGHTS)
        self.vocabularies.save(folder)
        description = {
            "format": FORMAT_VERSION,
            "role": "teacher" if isinstance(self.settings, schema.Teacher) else "student",
            "settings": self.settings.model_dump(),
            "vocabulary_sha256": _digests(self.vocabularies),
            **facts,
        }
        write_json(folder / DESCRIPTION, description)

    @classmethod
    def load(cls, folder: Path) -> Self:
        description = read_json(folder / DESCRIPTION)
        if description.get("format") != FORMAT_VERSION:
            raise TeachselError(f"{folder} is not a model of this release. Upgrade teachsel.")
        vocabularies = Vocabularies.load(folder)
        if _digests(vocabularies) != description["vocabulary_sha256"]:
            raise TeachselError(f"The model in {folder} was trained with another vocabulary.")
        section = schema.Teacher if description["role"] == "teacher" else schema.Student
        return cls(section(**description["settings"]), vocabularies)


def _digests(vocabularies: Vocabularies) -> list[str]:
    return [vocabularies.source.digest, vocabularies.target.digest]


def load_weights(path: Path) -> Weights:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise TeachselError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def average_weights(paths: Sequence[Path]) -> Weights:
    total = {name: tensor.double() for name, tensor in load_weights(paths[0]).items()}
    for path in paths[1:]:
        for name, tensor in load_weights(path).items():
            total[name] += tensor
    return {name: (tensor / len(paths)).float() for name, tensor in total.items()}
