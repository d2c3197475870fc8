"""What the stages store and the report shows. A value that was not measured is None."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field

from teachsel.store.files import read_json, write_json


class Record(BaseModel):
    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))

    @classmethod
    def load_if_present(cls, path: Path) -> Self | None:
        return cls.load(path) if path.exists() else None


class TextProfile(Record):
    """What can be measured of any translations, the references included."""

    frs: float | None = None
    kendall: float | None = None
    unaligned_sentences: int | None = None
    lm: dict[str, float | None] = Field(default_factory=lambda: dict.fromkeys("2345"))


class Checkpoint(TextProfile):
    step: int
    bleu: float
    chrf: float
    length_ratio: float | None
    empty_share: float
    signature: str
    accuracy: float | None = None
    source_contribution: float | None = None
    source_entropy: float | None = None
    stage: Literal[1, 2, 3] | None = None


class Trial(Record):
    steps: list[int]
    dev_bleu: float | None
    state: str


class Selected(Record):
    strategy: Literal["checkpoint", "profile-only"]
    steps: list[int]
    shortlist: list[int]
    reason: str


class Search(Record):
    trials: list[Trial]
    selected: Selected


class Verdict(Record):
    outcome: Literal["better", "no-difference", "worse", "one-seed"]
    selected_bleu: float
    final_bleu: float
    raw_bleu: float
    gain: float
    interval: tuple[float, float]
    seeds: int
    signature: str
    bleu_by_seed: dict[str, list[float]]
