"""What each ingredient added, from pairs of trials that differ in it alone."""

from teachsel.selection.choice import usual_pool
from teachsel.store.records import Record, Trial


class Ingredient(Record):
    """`gain` is in the branches' dev BLEU."""

    name: str
    beside: str
    gain: float


def find_ingredients(trials: list[Trial]) -> list[Ingredient]:
    """The first trial is the final checkpoint's."""
    if not trials:
        return []
    final, pools = trials[0], _of(trials, "pool")
    usual, reranked, unjudged = usual_pool(trials), None, None
    if usual and usual.weights:
        reranked = _like(pools, usual, steps=final.steps)
        unjudged = _like(pools, usual, weights=usual.weights.model_copy(update={"student": 0}))
    tuned = [x for x in pools if x not in (usual, reranked, unjudged)]
    pairs = [
        ("an earlier checkpoint", _best(_of(trials[1:], "checkpoint")), "the final one", final),
        ("averaging", _best(_of(trials, "average")), "the final checkpoint", final),
        ("the pool", usual, "the final checkpoint", final),
        ("re-ranking one list", reranked, "the final checkpoint", final),
        ("more checkpoints", usual, "re-ranking one list", reranked),
        ("the student's score", usual, "the teacher's alone", unjudged),
        ("tuning the pool", _best(tuned), "the usual pool", usual),
    ]
    return [
        Ingredient(name=name, beside=beside, gain=(new.dev_bleu or 0) - (old.dev_bleu or 0))
        for name, new, beside, old in pairs
        if new and old and new is not old
    ]


def _of(trials: list[Trial], strategy: str) -> list[Trial]:
    return [trial for trial in trials if trial.strategy == strategy]


def _best(trials: list[Trial]) -> Trial | None:
    return max(trials, key=lambda trial: trial.dev_bleu or 0, default=None)


def _like(trials: list[Trial], other: Trial, **changes: object) -> Trial | None:
    wanted = other.method.model_copy(update=changes)
    return next((trial for trial in trials if trial.method == wanted), None)
