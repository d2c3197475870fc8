"""The tables of docs/results.md, from the finished cells."""

from statistics import fmean, median

import cells
from arms import (
    ARMS,
    CALIBRATION,
    COMPARED,
    CORPORA,
    GRID,
    GRID_CORPORA,
    LONGER,
    LONGER_TEACHERS,
    RECIPES,
    SEEDS,
    TEACHER,
    arm_of,
    best_recipe,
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
        if times == 1:
            gains = (_gain(done, corpus, times, measure, "compute") for corpus in CORPORA)
            _row("Gain over equal compute", *gains)
        print()
    for corpus in GRID_CORPORA:
        _grid(done, corpus)
    for corpus in RECIPES:
        _recipes(done, corpus)
    for corpus in LONGER_TEACHERS:
        _longer_teacher(done, corpus)
    for corpus in (*CORPORA, "demo"):
        print(corpus, CALIBRATION, done.get(f"{corpus} {CALIBRATION}", "not run"))


def _row(*parts):
    print("|", " | ".join(parts), "|")


def _scores(done, corpus, arm, times, measure):
    names = (cells.name(corpus, arm, times, seed) for seed in SEEDS)
    return [done[name][measure] for name in names if name in done]


def _mean(scores):
    return f"{fmean(scores):.2f}" + f" ({len(scores)})" * (len(scores) < 3) if scores else "not run"


def _gain(done, corpus, times, measure, baseline="final"):
    ours, theirs = (_scores(done, corpus, arm, times, measure) for arm in ("selected", baseline))
    if not (ours and theirs):
        return "not run"
    text = f"{fmean(ours) - fmean(theirs):+.2f}"
    verdict = done.get(f"{corpus} verdict {times}x") if baseline == "final" else None
    if measure == "bleu" and verdict:
        text += " ({:+.2f} to {:+.2f})".format(*verdict["interval"])
    elif measure == "bleu" and len(ours) == len(theirs) == len(SEEDS):
        welch = stats.ttest_ind(ours, theirs, equal_var=False)
        text += " ({:+.2f} to {:+.2f}, over seeds alone)".format(*welch.confidence_interval())
    return text


def _recipes(done, corpus):
    tried = {x: done.get(cells.name(corpus, "final", 1, 1, x)) for x in ("", *RECIPES[corpus])}
    if not all(tried.values()):
        return
    for recipe, student in tried.items():
        _row(corpus, recipe or "the default", f"{student['dev_bleu']:.2f}")
    best = best_recipe(corpus)
    if ours := done.get(cells.name(corpus, "selected", 1, 1, best)):
        print(f"With {best} on both sides, the gain is {ours['bleu'] - tried[best]['bleu']:.2f}\n")


def _longer_teacher(done, corpus):
    if teacher := done.get(f"{corpus} longer {TEACHER}"):
        print(f"{corpus}: the longer teacher's dev BLEU is {teacher['teacher_bleu']}")
        for measure in ("bleu", "chrf"):
            means = (_mean(_scores(done, corpus, x, 1, measure)) for x in (TEACHER, "final"))
            print("Its students' test {} is {}, and the usual teacher's {}".format(measure, *means))
        print()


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
