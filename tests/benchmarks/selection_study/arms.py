"""The corpora, and what each arm's student trains on."""

import cells

from teachsel.store.records import Method, Search

# The target language, the files, and changes to the default settings.
CORPORA = {
    "enja": ("ja", ("train", "dev", "test"), {}),
    "multi30k": ("de", ("train", "val", "test_2016_flickr"), {}),
    "tatoeba-en-ru": ("ru", ("all.tsv",), {}),
    # Over three times the pairs, so the default teacher would not converge.
    "tatoeba-en-de": ("de", ("train", "dev", "test"), {"teacher.steps": 24_000}),
}
ARMS = {
    "references": "References",
    "final": "Final checkpoint",
    "checkpoint": "Best single checkpoint",
    "reranked": "Final n-best, re-ranked",
    "selected": "Selected",
    "compute": "Final, with the search's compute",
}
# A search, and beside it a full student for each of its trials, on the two tuning corpora.
GRID, GRID_CORPORA = "grid", ("enja", "multi30k")
CALIBRATION = "calibration"
SEEDS, COMPARED, LONGER = (1, 2, 3), ("selected", "final"), 3
# Changes to the student's settings that might make a stronger baseline, on the tuning corpora.
RECIPE = "recipe"
RECIPES = {
    "enja": ("learning_rate=0.006", "dropout=0.0", "learning_rate=0.01 dropout=0.0"),
    "multi30k": (
        "learning_rate=0.006",
        "learning_rate=0.01",
        "dropout=0.0",
        "learning_rate=0.006 dropout=0.2",
    ),
}
# A teacher that was still gaining, with twice the steps. The warm-up stays as it was.
TEACHER = "teacher"
LONGER_TEACHERS = {
    "multi30k": {
        "teacher.steps": 16_000,
        "teacher.warmup": 640,
        "teacher.checkpoints": [8000, 10_000, 12_000, 14_000],
    },
    "tatoeba-en-de": {
        "teacher.steps": 48_000,
        "teacher.warmup": 1920,
        "teacher.checkpoints": [24_000, 30_000, 36_000, 42_000],
    },
}
EVERYTHING = (*ARMS, GRID, RECIPE, TEACHER, CALIBRATION)


def recorded_search(name):
    if not (facts := cells.load().get(f"{name} search")):
        return None
    trials = [trial | {"state": "complete"} for trial in facts["trials"]]
    return Search(trials=trials, selected=facts["selected"] | {"judge": None})


def best_recipe(corpus):
    """For the baseline, on dev."""
    done = cells.load()
    return max(
        RECIPES[corpus], key=lambda x: done[cells.name(corpus, "final", 1, 1, x)]["dev_bleu"]
    )


def methods(corpus):
    """By arm, and without a judge. The references have none."""
    search, grid = recorded_search(corpus), recorded_search(f"{corpus} {GRID}")
    final = Method(steps=search.selected.shortlist[-1:])
    named = {
        "final": final,
        "selected": search.selected,
        "checkpoint": search.best_checkpoint,
        "reranked": next(x for x in search.trials if x.weights and x.steps == final.steps),
        "compute": final,
    }
    trials = {f"trial-{i}": trial for i, trial in enumerate(grid.trials if grid else [])}
    return {arm: x.method for arm, x in (named | trials).items()}


def arm_of(corpus, trial):
    """A trial that has a name already is not trained twice."""
    return next(arm for arm, method in methods(corpus).items() if method == trial.method)
