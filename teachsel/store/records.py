"""What the stages store and the report shows. A value that was not measured is None."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from teachsel.errors import TeachselError
from teachsel.store.files import read_json, write_json


class Record(BaseModel):
    def save(self, path: Path) -> None:
        write_json(path, self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_json(path))
        except ValidationError:
            raise TeachselError(f"{path} is damaged. Restore it from a copy.") from None

    @classmethod
    def load_if_present(cls, path: Path) -> Self | None:
        return cls.load(path) if path.exists() else None


_WORDS = ("signature", "contribution_method", "own_lm_units")
Interval = tuple[float, float]
# A word of an example, and the number of the source chunk that it is aligned with.
Word = tuple[str, int | None]


class TextProfile(Record):
    """What can be measured of any translations, the references included."""

    frs: float | None = None
    frs_interval: Interval | None = None
    kendall: float | None = None
    kendall_interval: Interval | None = None
    unaligned_sentences: int | None = None
    lm: dict[str, float | None] = Field(default_factory=lambda: dict.fromkeys("2345"))
    rank_shares: dict[str, float | None] = Field(default_factory=dict)
    complexity: float | None = None
    faithfulness: float | None = None
    empty_share: float | None = None
    repeated_share: float | None = None
    unaligned_share: float | None = None

    def interval(self, measure: str) -> Interval | None:
        return getattr(self, f"{measure}_interval", None)

    def numbers(self) -> dict[str, float | None]:
        """Every measure under a flat name, such as "frs", "frs_interval.low" or "lm.5"."""
        flat: dict[str, float | None] = {}
        for name, value in self:
            if name.endswith("_interval"):
                value = dict(zip(("low", "high"), value or (None, None), strict=True))
            if isinstance(value, dict):
                flat |= {f"{name}.{key}": inner for key, inner in value.items()}
            elif not isinstance(value, list) and name not in _WORDS:
                flat[name] = value
        return flat


class Reference(TextProfile):
    """`own_lm_units` are what the user's language models count, if the scores are theirs."""

    lm_fallback_orders: list[int] = Field(default_factory=list)
    own_lm_units: str | None = None

    @property
    def lm_order(self) -> str:
        """The highest that was measured."""
        return max((order for order, x in self.lm.items() if x is not None), key=int, default="5")


class Checkpoint(TextProfile):
    step: int
    stage: Literal[1, 2, 3] | None = None
    bleu: float
    bleu_interval: Interval | None = None
    chrf: float
    length_ratio: float | None
    signature: str
    bleu_by_length: dict[str, float] = Field(default_factory=dict)
    extra_scores: dict[str, float] = Field(default_factory=dict)
    accuracy: float | None = None
    accuracy_by_rank: dict[str, float | None] = Field(default_factory=dict)
    contribution_method: Literal["lrp", "erasure"] | None = None
    source_contribution: float | None = None
    source_contribution_interval: Interval | None = None
    source_entropy: float | None = None


class Weights(Record):
    """Of a translation's two log-probabilities per token, its FRS, and the log of its length."""

    teacher: float = 1.0
    student: float
    monotonicity: float
    length: float


class Method(Record):
    """How a corpus is made from the teacher's `steps`. The last three fields are a pool's.

    `judge` is the folder of the student that scores the pool's translations.
    """

    strategy: Literal["checkpoint", "average", "pool", "profile-only"] = "checkpoint"
    steps: list[int]
    n_best: int | None = None
    weights: Weights | None = None
    judge: str | None = Field(default=None, pattern=r"^\w[\w-]*$")

    @property
    def method(self) -> "Method":
        """Without what a trial or a choice adds."""
        return Method(**{name: getattr(self, name) for name in Method.model_fields})

    @property
    def description(self) -> str:
        *earlier, last = map(str, self.steps)
        steps = f"steps {', '.join(earlier)} and {last}" if earlier else f"step {last}"
        kinds = {"average": f"the average of {steps}", "pool": f"a pool of {steps}"}
        return kinds.get(self.strategy, steps)

    def is_checkpoint(self, step: int) -> bool:
        return self.strategy != "pool" and self.steps == [step]


class Trial(Method):
    """`longer_dev_bleu` is from the longer branch that settled a near-tie."""

    dev_bleu: float | None
    longer_dev_bleu: float | None = None
    state: str


class Selected(Method):
    shortlist: list[int]
    reason: str


class CorpusProfile(Record):
    frs: float | None
    complexity: float | None
    words_per_sentence: float


class Composition(Record):
    """The selected corpus beside the final checkpoint's. `shares` are of sentences, by step."""

    shares: dict[int, float]
    changed_share: float
    selected: CorpusProfile
    final: CorpusProfile


class Search(Record):
    trials: list[Trial]
    selected: Selected
    composition: Composition | None = None

    @property
    def one_model(self) -> list[int]:
        """The selected steps, except that the best single checkpoint stands for a pool."""
        return (self.best_checkpoint if self.selected.strategy == "pool" else self.selected).steps

    @property
    def best_checkpoint(self) -> Trial:
        singles = [trial for trial in self.trials if trial.strategy == "checkpoint"]
        return max(singles, key=lambda trial: trial.dev_bleu or 0)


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


class Speed(Record):
    """Sentences a second."""

    batch_1: float
    batched: float


class Assessment(Record):
    """A student on the dev set. `speeds` has "student", "teacher greedy" and "teacher beam N"."""

    arch: str
    dev_bleu: float
    repeated_share: float | None
    reference_repeated_share: float | None
    length_error: float | None
    length_ratio: float | None
    pairs_left_out: int
    hardware: str
    speeds: dict[str, Speed]
