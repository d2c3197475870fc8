"""The Optuna study that picks among the shortlisted checkpoints."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from teachsel.errors import TeachselError
from teachsel.store.records import Search, Selected, Trial

# Fixed, so that the trials do not depend on how many workers there are.
_ROUND = 4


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
    steps: list[int],
    trials: int,
    score: Callable[[list[int]], list[float]],
    seed: int,
    storage: Path | str,
    name: str = "teacher",
) -> Search:
    """`steps` ends with the final checkpoint. `score` gives each step's student's dev BLEU.

    `storage` is a new journal or a URL. A study is resumed by replaying it, since `score` keeps
    its students.
    """
    opened = open_storage(storage)
    if name in optuna.get_all_study_names(opened):
        optuna.delete_study(study_name=name, storage=opened)
    study = optuna.create_study(study_name=name, storage=opened, direction="maximize")
    total = min(trials, len(steps))
    # The first round spans the shortlist, starting with the final checkpoint as the baseline.
    for place in np.linspace(len(steps) - 1, 0, min(total, _ROUND)).round():
        study.enqueue_trial({"place": int(place)})
    study.sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0)
    untried = list(range(len(steps)))
    for done in range(0, total, _ROUND):
        asked = [study.ask() for _ in range(min(_ROUND, total - done))]
        for trial in asked:
            # TPE repeats itself, so a suggestion stands for the nearest untried checkpoint.
            suggested = trial.suggest_int("place", 0, len(steps) - 1)
            place = untried.pop(int(np.abs(np.array(untried) - suggested).argmin()))
            trial.set_user_attr("step", steps[place])
        scores = score([trial.user_attrs["step"] for trial in asked])
        for trial, dev_bleu in zip(asked, scores, strict=True):
            study.tell(trial, dev_bleu)
    finished = [
        Trial(
            steps=[trial.user_attrs["step"]], dev_bleu=trial.value, state=trial.state.name.lower()
        )
        for trial in study.trials
    ]
    return Search(trials=finished, selected=_selected(finished, steps))


def _selected(trials: list[Trial], steps: list[int]) -> Selected:
    final = trials[0]
    best = max(trials, key=lambda trial: trial.dev_bleu or 0)
    if len(trials) == 1:
        cause = "search.trials is 1" if len(steps) > 1 else "the shortlist held no other"
        reason = f"Only the final checkpoint was tried, as {cause}."
    elif best is final:
        reason = (
            f"Of {len(trials)} short students, the one taught by the final checkpoint had the "
            f"best dev BLEU ({final.dev_bleu:.2f}), so no earlier teacher replaces it."
        )
    else:
        reason = (
            f"Of {len(trials)} short students, the one taught by step {best.steps[0]} had the best "
            f"dev BLEU: {best.dev_bleu:.2f}, against {final.dev_bleu:.2f} for the final checkpoint."
        )
    return Selected(strategy="checkpoint", steps=best.steps, shortlist=steps, reason=reason)
