"""Which trial wins, and why."""

from teachsel.store.records import Selected, Trial

# A repeated search moves most branches' dev BLEU by less than this (docs/results.md).
_NEAR_TIE = 0.3


def usual_pool(trials: list[Trial]) -> Trial | None:
    """A search's first pool is the whole shortlist's, with the usual weights."""
    return next((trial for trial in trials if trial.strategy == "pool"), None)


def leaders(trials: list[Trial], strategy: str, most: int) -> list[Trial]:
    """The best trial of the strategy and its near-ties, in trial order, which breaks exact ties."""
    allowed = [trial for trial in trials if trial.strategy == strategy] or trials
    best, *others = sorted(allowed, key=lambda trial: -(trial.dev_bleu or 0))
    near = [trial for trial in others if (trial.dev_bleu or 0) >= (best.dev_bleu or 0) - _NEAR_TIE]
    # Tuned pools are much alike and would crowd out the usual one, which tends to teach better.
    usual = usual_pool(allowed)
    kept = [best, *sorted(near, key=lambda trial: trial is not usual)][:most]
    return [trial for trial in allowed if trial in kept]


def choose(trials: list[Trial], finalists: list[Trial], shortlist: list[int]) -> Selected:
    """The first trial is the final checkpoint's."""
    final, best = trials[0], max(finalists, key=lambda trial: trial.longer_dev_bleu or 0)
    if len(trials) == 1:
        reason = "Only the final checkpoint was tried, as the settings and profiles left no other."
    else:
        reason = (
            f"Of {len(trials)} short students, the one taught by {best.description} won, with "
            f"{best.dev_bleu:.2f} dev BLEU"
        )
        reason += (
            "." if best is final else f" against {final.dev_bleu:.2f} for the final checkpoint."
        )
    if len(finalists) > 1:
        others = ", ".join(f"{x.longer_dev_bleu:.2f}" for x in finalists if x is not best)
        reason += f" Longer branches settled a near-tie, by {best.longer_dev_bleu:.2f} to {others}."
    top = max(trials, key=lambda trial: trial.dev_bleu or 0)
    if top not in finalists and (top.dev_bleu or 0) > (best.dev_bleu or 0):
        reason += f" The strategy ruled out {top.description}, which had {top.dev_bleu:.2f}."
    return Selected(**dict(best.method), shortlist=shortlist, reason=reason)
