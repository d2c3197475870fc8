"""The tables that explain the choice, as the terminal and the page share them."""

from collections.abc import Iterator

from teachsel.report.value import Report
from teachsel.store.records import Composition, Selected, Trial

# The rows, of which the first is the heading, and a note to go below them.
Table = tuple[list[list[str]], str]


def tables(report: Report) -> Iterator[Table]:
    if report.trials and report.selected:
        yield _trials(report.trials, report.selected)
    if report.ingredients:
        rows = [[f"{x.name}, beside {x.beside}", f"{x.gain:+.2f}"] for x in report.ingredients]
        yield (
            [["what each ingredient added", "dev BLEU"], *rows],
            "Branches shrink gains, and up to 0.4 can be noise.",
        )
    if report.composition and report.composition.changed_share:
        yield _composition(report.composition, report.selected)


def _trials(trials: list[Trial], selected: Selected) -> Table:
    has_pools = any(trial.weights for trial in trials)
    heading = ["n-best", "student", "order", "length"] if has_pools else []
    rows = [["corpus", *heading, "dev BLEU", ""]]
    for trial in sorted(
        trials, key=lambda trial: (trial.strategy != "checkpoint", trial.strategy, trial.steps)
    ):
        first, last, weights = trial.steps[0], trial.steps[-1], trial.weights
        name = f"{trial.strategy} {first}" + (f" to {last}" if last != first else "")
        cells = [""] * len(heading)
        if weights:
            numbers = trial.n_best, weights.student, weights.monotonicity, weights.length
            cells = [f"{number:g}" for number in numbers]
        mark = "*" if trial.method == selected.method else "+" if trial.longer_dev_bleu else ""
        rows.append([name, *cells, f"{trial.dev_bleu:.2f}", mark])
    note = "Each row is a short student (* selected, + in a near-tie with it)."
    return rows, note + has_pools * " A pool's weights are beside 1 for the teacher's score."


def _composition(composition: Composition, selected: Selected | None) -> Table:
    rows = [["corpus", "FRS", "complexity", "words a sentence"]]
    for name, x in (("selected", composition.selected), ("final checkpoint", composition.final)):
        measures = ["-" if value is None else f"{value:.3f}" for value in (x.frs, x.complexity)]
        rows.append([name, *measures, f"{x.words_per_sentence:.1f}"])
    note = f"The two differ in {composition.changed_share:.0%} of the sentences."
    if selected and selected.strategy == "pool":
        shares = ", ".join(f"{share:.0%} from {step}" for step, share in composition.shares.items())
        note += f" The pool takes {shares}."
    return rows, note
