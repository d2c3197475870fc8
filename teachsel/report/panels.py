"""What each chart shows, whether it is drawn in characters or as a figure."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from teachsel.report.value import Report
from teachsel.report.wording import printable


@dataclass(frozen=True)
class Series:
    label: str
    points: dict[int, float]
    reference: float | None = None
    intervals: dict[int, tuple[float, float]] = field(default_factory=dict)
    run: int = 0


@dataclass(frozen=True)
class Panel:
    """A measure with parts draws them all for one run, and its `main` part for several."""

    title: str
    measure: str
    digits: int = 2
    main: str | None = None
    part_label: str = "{}"
    # Before a model translates, these mean nothing and would set the scale.
    from_stage: int = 1

    def series(self, reports: Sequence[Report]) -> list[Series]:
        if len(reports) > 1:
            name = f"{self.measure}.{self.main}" if self.main else self.measure
            found = [
                replace(self._series(report, name, printable(report.run)), run=run)
                for run, report in enumerate(reports)
            ]
        else:
            (report,) = reports
            parts = (
                getattr(report.checkpoints[-1], self.measure, None) if report.checkpoints else None
            )
            names = {self.measure: self.title}
            if isinstance(parts, dict):
                names = {f"{self.measure}.{part}": self.part_label.format(part) for part in parts}
            found = [self._series(report, name, label) for name, label in names.items()]
        return [series for series in found if series.points]

    def heading(self, runs: int) -> str:
        return (
            f"{self.title}, {self.part_label.format(self.main)}"
            if self.main and runs > 1
            else self.title
        )

    def _series(self, report: Report, name: str, label: str) -> Series:
        if name == "trials":
            singles = (trial for trial in report.trials if trial.strategy == "checkpoint")
            return Series(label, dict(sorted((t.steps[0], t.dev_bleu or 0) for t in singles)))
        points, intervals = {}, {}
        for profile in report.checkpoints:
            value = profile.numbers().get(name)
            if value is not None and (profile.stage or 1) >= self.from_stage:
                points[profile.step] = value
                if interval := profile.interval(name):
                    intervals[profile.step] = interval
        return Series(label, points, report.reference.numbers().get(name), intervals)


BLEU = Panel("Teacher BLEU", "bleu", 1)
FRS = Panel("Fuzzy reordering score", "frs", 3, from_stage=2)
LM = Panel("LM score", "lm", main="5", part_label="{}-gram")
SOURCE = Panel("Source contribution", "source_contribution")

# Each figure's file name, caption and panels.
FIGURES: dict[str, tuple[str, tuple[Panel, ...]]] = {
    "selection": (
        "Teachers and their students. Each student is a short branch of one trunk, scored on dev.",
        (BLEU, FRS, Panel("Student BLEU", "trials", 1)),
    ),
    "contributions": (
        "How much of a prediction is owed to the source, and how widely that is spread over its "
        "tokens. The note under each table of checkpoints names the method.",
        (SOURCE, Panel("Entropy over the source (nats)", "source_entropy")),
    ),
    "language-models": (
        "log10 probability per token under Kneser-Ney models of the training targets, and the "
        "shares of generated tokens by their frequency rank there.",
        (LM, Panel("Share of tokens", "rank_shares", main="1-10", part_label="ranks {}")),
    ),
    "quality": (
        "BLEU, overall and by the source's length, and accuracy under forced decoding.",
        (
            BLEU,
            Panel("BLEU by source length", "bleu_by_length", 1, part_label="{} words"),
            Panel("Token accuracy", "accuracy_by_rank", main="501+", part_label="ranks {}"),
        ),
    ),
    "word-order": (
        "Word order from stage 2 on. Higher FRS and lower Kendall distance are more monotonic.",
        (FRS, Panel("Kendall distance", "kendall", 3, from_stage=2)),
    ),
    "lexicon": (
        "The entropy of a source word's translations, and their divergence from the references' "
        "(lower is more faithful), in nats.",
        (
            Panel("Complexity", "complexity", from_stage=2),
            Panel("Faithfulness", "faithfulness", from_stage=2),
        ),
    ),
}


def in_terminal(report: Report) -> tuple[Panel, ...]:
    order = report.reference.lm_order
    return BLEU, FRS, Panel(f"{order}-gram LM score", f"lm.{order}"), SOURCE


def step_range(reports: Sequence[Report]) -> tuple[int, int]:
    """The ends of the logarithmic step axis that all charts share."""
    steps = [max(profile.step, 1) for report in reports for profile in report.checkpoints] or [1]
    return min(steps), max(*steps, min(steps) + 1)
