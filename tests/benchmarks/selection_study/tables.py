"""The tables of docs/results.md, from the finished cells."""

from statistics import fmean

import cells
from arms import ARMS, CORPORA, SEEDS
from scipy import stats


def print_tables():
    done = cells.load()
    for times, measure in ((1, "bleu"), (3, "bleu"), (1, "chrf"), (3, "chrf")):
        _row(f"{measure}, {times}x", *CORPORA)
        for arm, label in ARMS.items():
            _row(label, *(_mean(_scores(done, x, arm, times, measure)) for x in CORPORA))
        _row("Gain", *(_gain(done, corpus, times, measure) for corpus in CORPORA))
        print()
    for corpus in CORPORA:
        _grid(done, corpus)
    for name, facts in done.items():
        if name.endswith("calibration"):
            print(name, facts)


def _row(*parts):
    print("|", " | ".join(parts), "|")


def _scores(done, corpus, arm, times, measure):
    names = (cells.name(corpus, arm, times, seed) for seed in SEEDS)
    return [done[name][measure] for name in names if name in done]


def _mean(scores):
    return f"{fmean(scores):.2f}" + f" ({len(scores)})" * (len(scores) < 3) if scores else "not run"


def _gain(done, corpus, times, measure):
    ours, final = (_scores(done, corpus, arm, times, measure) for arm in ("selected", "final"))
    if not (ours and final):
        return "not run"
    text = f"{fmean(ours) - fmean(final):+.2f}"
    if measure == "bleu" and (verdict := done.get(f"{corpus} verdict {times}x")):
        text += " ({:+.2f} to {:+.2f})".format(*verdict["interval"])
    return text


def _grid(done, corpus):
    search = done.get(f"{corpus} search", {"trials": []})
    students = [
        done.get(cells.name(corpus, f"trial-{i}", 1, 1)) for i in range(len(search["trials"]))
    ]
    if not students or not all(students):
        return
    best, ours = (
        max(students, key=lambda x: x["dev_bleu"]),
        done[cells.name(corpus, "selected", 1, 1)],
    )
    ranks = stats.spearmanr(*([x["dev_bleu"] for x in xs] for xs in (search["trials"], students)))
    print(
        f"{corpus}: the grid's best has {best['dev_bleu']:.2f} dev and {best['bleu']:.2f} test",
        f"BLEU, ours {ours['dev_bleu']:.2f} and {ours['bleu']:.2f};",
        f"rank correlation {ranks.statistic:.2f};",
        f"the search took {search['core_seconds']:.0f} core-seconds,",
        f"and the grid's students {sum(x['seconds'] for x in students)}",
    )
