"""The tables of checkpoints as cells, and as fixed-width rows that can grow during training."""

from dataclasses import dataclass

from teachsel.store.records import Checkpoint, Reference, TextProfile


@dataclass(frozen=True)
class Column:
    """`measure` is a name from `TextProfile.numbers`."""

    title: str
    measure: str
    format: str
    width: int = 0
    with_interval: bool = False

    def cell(self, profile: TextProfile) -> str:
        numbers = profile.numbers()
        if self.measure not in numbers:
            return ""
        if numbers[self.measure] is None:
            return "-"
        text = format(numbers[self.measure], self.format)
        if self.with_interval and (interval := profile.interval(self.measure)):
            text += f"±{(interval[1] - interval[0]) / 2:{self.format}}"
        return text


Table = tuple[Column, ...]


def main(reference: Reference) -> Table:
    order = reference.lm_order
    return (
        Column("stage", "stage", "d"),
        Column("BLEU", "bleu", ".1f", 9, with_interval=True),
        Column("chrF", "chrf", ".1f", 5),
        Column("length", "length_ratio", ".2f"),
        Column("FRS", "frs", ".3f", 11, with_interval=True),
        Column("Kendall", "kendall", ".3f"),
        Column(f"LM {order}", f"lm.{order}", ".2f", 5),
        Column("acc.", "accuracy", ".0%"),
        Column("source", "source_contribution", ".2f"),
    )


OUTPUT: Table = (
    Column("top 10", "rank_shares.1-10", ".0%"),
    Column("empty", "empty_share", ".1%", 6),
    Column("repeated", "repeated_share", ".1%"),
    Column("unaligned", "unaligned_share", ".1%"),
    Column("complexity", "complexity", ".3f"),
    Column("faithfulness", "faithfulness", ".2f"),
)


def by_length(profile: Checkpoint) -> Table:
    return tuple(Column(f"{n} words", f"bleu_by_length.{n}", ".1f") for n in profile.bleu_by_length)


def extras(profile: Checkpoint) -> list[Table]:
    """One table each, as their labels are long."""
    return [(Column(name, f"extra_scores.{name}", ".1f"),) for name in profile.extra_scores]


def label(profile: TextProfile) -> str:
    return str(profile.step) if isinstance(profile, Checkpoint) else "references"


def _line(table: Table, first: str, cells: list[str]) -> str:
    pairs = zip(table, cells, strict=True)
    padded = (cell.rjust(max(column.width, len(column.title))) for column, cell in pairs)
    return " ".join([first.rjust(10), *padded]).rstrip()


def header(table: Table) -> str:
    return _line(table, "step", [column.title for column in table])


def row(table: Table, profile: TextProfile) -> str:
    return _line(table, label(profile), [column.cell(profile) for column in table])
