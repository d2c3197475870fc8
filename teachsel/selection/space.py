"""The ways of making a corpus that a search may try, as Optuna parameters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import optuna

from teachsel.selection.shortlist import spread
from teachsel.store.records import Method, Weights

Parameters = dict[str, Any]
USUAL_WEIGHTS = Weights(student=1.0, monotonicity=0.0, length=0.0)
# The teacher's weight stays 1, as only the ratios matter.
_WEIGHT_RANGES = {"student": (0, 5), "monotonicity": (0, 1), "length": (-0.5, 2.5)}
_WEIGHT_STEP = 0.25
_OPENING_CHECKPOINTS, _MOST_AVERAGED = 4, 3


@dataclass(frozen=True)
class Space:
    """`shortlist` ends with the final checkpoint. `saved` are all the teacher's steps."""

    strategy: str
    shortlist: list[int]
    saved: list[int]
    beam: int
    judge: str

    def opening(self, trials: int) -> list[Parameters]:
        """The trials that the report compares, the most needed first."""
        last = len(self.shortlist) - 1
        places = spread(min(trials, _OPENING_CHECKPOINTS), last + 1)
        final, *earlier = ({"strategy": "checkpoint", "place": place} for place in places)
        averages = [
            {"strategy": "average", "place": place}
            for place in places
            if len(self._neighbours(place)) > 1
        ]
        pool = {"strategy": "pool", "first": 0, "last": last, "n_best": self.beam}
        pool |= USUAL_WEIGHTS.model_dump(exclude={"teacher"})
        ablations = [pool | {"first": last}, pool | {"student": 0.0}]
        return {
            "checkpoint": [final, *earlier],
            "average": [final, *averages[:1], *earlier, *averages[1:]],
            "pool": [final, pool, *earlier, *ablations],
            "auto": [final, pool, *earlier, *averages[:1], *ablations],
        }[self.strategy][:trials]

    def suggest(self, trial: optuna.Trial, tried: Sequence[Method]) -> Method:
        """After the opening, "auto" tunes pools: nothing else has anything to tune."""
        usual = "pool" if self.strategy == "auto" else self.strategy
        strategy = trial.user_attrs.get("strategy", usual)
        if strategy == "pool":
            return self._pool(trial)
        last = len(self.shortlist) - 1
        suggested = trial.suggest_int("place", 0, last)
        # TPE repeats itself, so a suggestion stands for the nearest place that is untried.
        places = sorted(range(last + 1), key=lambda place: abs(place - suggested))
        methods = [self._one_model(strategy, place) for place in places]
        return next((method for method in methods if method not in tried), methods[0])

    def _one_model(self, strategy: str, place: int) -> Method:
        steps = self._neighbours(place) if strategy == "average" else [self.shortlist[place]]
        return Method(strategy="average" if len(steps) > 1 else "checkpoint", steps=steps)

    def _neighbours(self, place: int) -> list[int]:
        """Weights from much earlier in training do not average with a checkpoint's."""
        step = self.shortlist[place]
        return [saved for saved in self.saved if step / 2 <= saved <= step][-_MOST_AVERAGED:]

    def _pool(self, trial: optuna.Trial) -> Method:
        ends = sorted(trial.suggest_int(x, 0, len(self.shortlist) - 1) for x in ("first", "last"))
        n_best = trial.suggest_int("n_best", 1, self.beam)
        weights = {
            name: trial.suggest_float(name, low, high, step=_WEIGHT_STEP)
            for name, (low, high) in _WEIGHT_RANGES.items()
        }
        steps = self.shortlist[ends[0] : ends[1] + 1]
        if len(steps) == n_best == 1:
            return Method(steps=steps)
        return Method(
            strategy="pool",
            steps=steps,
            n_best=n_best,
            weights=Weights(**weights),
            judge=self.judge,
        )
