"""The Optuna study that tries ways of making the corpus."""

from collections.abc import Callable
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from teachsel.errors import TeachselError
from teachsel.selection.space import Space
from teachsel.store.records import Method, Trial

# Fixed, so that the trials do not depend on how many workers there are.
ROUND = 4
_MOST_REPEATS = 10


def open_storage(where: Path | str) -> optuna.storages.BaseStorage:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    if isinstance(where, Path):
        return JournalStorage(JournalFileBackend(str(where)))
    try:
        return optuna.storages.RDBStorage(where)
    except Exception as error:  # Each database driver has its own.
        reason = str(error).partition("\n")[0]
        raise TeachselError(f"Cannot open workers.storage: {reason}") from None


def run_study(
    space: Space,
    trials: int,
    score: Callable[[list[Method]], list[float]],
    seed: int,
    storage: Path | str,
    name: str = "teacher",
) -> list[Trial]:
    """`score` gives each method's student's dev BLEU. The first trial is the final checkpoint.

    `storage` is a new journal or a URL. A study is resumed by replaying it, since `score` keeps
    its students.
    """
    opened = open_storage(storage)
    if name in optuna.get_all_study_names(opened):
        optuna.delete_study(study_name=name, storage=opened)
    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0)
    study = optuna.create_study(
        study_name=name, storage=opened, sampler=sampler, direction="maximize"
    )
    for parameters in space.opening(trials):
        study.enqueue_trial(parameters, user_attrs={"strategy": parameters["strategy"]})
    tried: list[Method] = []
    finished: list[Trial] = []
    while asked := _ask(study, space, tried, min(ROUND, trials - len(tried))):
        methods = tried[-len(asked) :]
        for trial, method, dev_bleu in zip(asked, methods, score(methods), strict=True):
            study.tell(trial, dev_bleu)
            finished.append(Trial(**dict(method), dev_bleu=dev_bleu, state="complete"))
    return finished


def _ask(study: optuna.Study, space: Space, tried: list[Method], count: int) -> list[optuna.Trial]:
    """Up to `count` trials, whose methods are new and join `tried`."""
    asked: list[optuna.Trial] = []
    repeats = 0
    while len(asked) < count and repeats < _MOST_REPEATS:
        trial = study.ask()
        method = space.suggest(trial, tried)
        if method in tried:
            study.tell(trial, state=optuna.trial.TrialState.PRUNED)
            repeats += 1
        else:
            trial.set_user_attr("method", method.model_dump())
            asked.append(trial)
            tried.append(method)
    return asked
