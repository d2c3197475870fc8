"""The tables of docs/results.md, from the finished cells."""

from statistics import fmean, median

import cells
from arms import (
    ARMS,
    COMPARED,
    CORPORA,
    GRID,
    GRID_CORPORA,
    LONGER,
    SEEDS,
    TEACHER,
    arm_of,
    recorded_search,
)
from scipy import stats


def print_tables():
    done = cells.load()
    for times, measure in ((1, "bleu"), (LONGER, "bleu"), (1, "chrf"), (LONGER, "chrf")):
        _row(f"{measure}, {times}x", *CORPORA)
        for arm in ARMS if times == 1 else COMPARED:
            _row(ARMS[arm], *(_mean(_scores(done, x, arm, times, measure)) for x in CORPORA))
        _row("Gain", *(_gain(done, corpus, times, measure) for corpus in CORPORA))
        print()
    for corpus in GRID_CORPORA:
        _grid(done, corpus)
    for name, facts in done.items():
        if name.endswith("calibration") or "=" in name or TEACHER in name:
            print(name, facts)


def _row(*parts):
    print("|", " | ".join(parts), "|")


def _scores(done, corpus, arm, times, measure):
    names = (cells.name(corpus, arm, times, seed) for seed in SEEDS)
    return [done[name][measure] for name in names if name in done]


def _mean(scores):
    return f"{fmean(scores):.2f}" + f" ({len(scores)})" * (len(scores) < 3) if scores else "not run"


def _gain(done, corpus, times, measure):
    ours, final = (_scores(done, corpus, arm, times, measure) for arm in COMPARED)
    if not (ours and final):
        return "not run"
    text = f"{fmean(ours) - fmean(final):+.2f}"
    if measure == "bleu" and (verdict := done.get(f"{corpus} verdict {times}x")):
        text += " ({:+.2f} to {:+.2f})".format(*verdict["interval"])
    return text


def _grid(done, corpus):
    """The grid's best is the one that a user would take: the best on dev."""
    if not (search := recorded_search(f"{corpus} {GRID}")):
        return
    *students, ours = (
        done.get(cells.name(corpus, arm_of(corpus, trial), 1, 1))
        for trial in (*search.trials, search.selected)
    )
    if not all(students):
        return
    for trial, student in zip(search.trials, students, strict=True):
        scores = trial.dev_bleu, student["dev_bleu"], student["bleu"]
        _row(trial.description, str(trial.weights or ""), *(f"{x:.2f}" for x in scores))
    best, costs = max(students, key=lambda x: x["dev_bleu"]), done[f"{corpus} {GRID} search"]
    ranks = stats.spearmanr([x.dev_bleu for x in search.trials], [x["dev_bleu"] for x in students])
    # Some students were paused, so the median stands for each.
    grid = costs["corpora_core_seconds"] + len(students) * median(x["seconds"] for x in students)
    print(
        f"{corpus}: the grid's best has {best['dev_bleu']:.2f} dev and {best['bleu']:.2f} test",
        f"BLEU, ours {ours['dev_bleu']:.2f} and {ours['bleu']:.2f};",
        f"rank correlation {ranks.statistic:.2f};",
        f"the search took {costs['core_seconds']:.0f} core-seconds, and the grid {grid:.0f}\n",
    )
