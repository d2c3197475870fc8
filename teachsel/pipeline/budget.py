"""Turn a time limit into trials and steps, once, so that no result depends on timing."""

from collections.abc import Iterator
from typing import Any

from teachsel import events
from teachsel.errors import TeachselError
from teachsel.pipeline.costs import Costs
from teachsel.pipeline.experiment import Experiment
from teachsel.pipeline.plan import duration
from teachsel.settings.merging import flatten
from teachsel.settings.schema import Search
from teachsel.store.files import read_json, write_json
from teachsel.store.run_folder import BUDGET

# The rest is for the estimate's error.
_PLANNED_SHARE = 0.8
_MOST_POOL_TRIALS, _FEWEST_TRIALS = 48, 4
_SCALES = (0.8, 0.65, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1)
Sizes = dict[str, Any]


def within_budget(experiment: Experiment, store: bool) -> Experiment:
    search, stored = experiment.settings.search, experiment.run.decision(BUDGET)
    if not (search.budget and search.trains_students):
        return experiment
    sizes = read_json(stored) if stored.exists() else _fit(experiment, search.budget)
    if store:
        write_json(stored, sizes)
    if (scale := sizes.get("trunk_share", search.trunk_share) / search.trunk_share) < 1:
        events.warn(
            f"The budget leaves the search's students {scale:.0%} of their usual steps. "
            "Weaker ones rank corpora less well."
        )
    return experiment.with_settings(flatten({"search": sizes}))


def _fit(experiment: Experiment, budget: int) -> Sizes:
    costs, search = Costs(experiment), experiment.settings.search
    for sizes in _largest_first(search, experiment.data.summary["pairs"]["train"]):
        needed = costs.search(search.model_copy(update=sizes)) / _PLANNED_SHARE
        if needed <= budget:
            return sizes
    raise TeachselError(
        f"The smallest search needs about {duration(needed)} here. Raise --budget, or pick "
        "without students, with --profile-only."
    )


def _largest_first(search: Search, pairs: int) -> Iterator[Sizes]:
    """Trials go before steps do, since a weak trunk ranks corpora wrongly."""
    most = search.trials or (_MOST_POOL_TRIALS if search.tries_pools else search.most_trials)
    fewest = min(most, _FEWEST_TRIALS)
    yield from ({"trials": trials} for trials in range(most, fewest - 1, -1))
    for scale in _SCALES:
        yield {
            "trials": fewest,
            "finalists": 1,
            "trunk_share": scale * search.trunk_share,
            "branch_share": scale * search.branch_share,
            "sample": max(1, round(scale * min(search.sample, pairs))),
        }
