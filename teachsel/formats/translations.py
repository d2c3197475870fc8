"""A file of translations: plain text, or the log of `fairseq-generate`."""

import re
from collections import Counter
from pathlib import Path

from teachsel.errors import TeachselError
from teachsel.formats.text import OPENERS, read_lines

# The kind of line, the sentence's id, and the rest. S is a source; H and D are a hypothesis
# before and after detokenisation, each behind its score.
_LOG_LINE = re.compile(r"([SHD])-(\d{1,12})\t(.*)", re.DOTALL)


def read_translations(path: Path, count: int) -> list[str]:
    """The translations of `count` sources, in the sources' order."""
    lines = read_lines(path)
    entries = [match.groups() for line in lines if (match := _LOG_LINE.fullmatch(line))]
    if any(kind != "S" for kind, _, _ in entries):
        return _from_log(path, [(kind, int(id_), rest) for kind, id_, rest in entries], count)
    if len(lines) != count:
        raise TeachselError(f"{path} has {len(lines)} lines, but the source has {count}.")
    return lines


def _from_log(path: Path, entries: list[tuple[str, int, str]], count: int) -> list[str]:
    kinds = {kind for kind, _, _ in entries}
    wanted = "D" if "D" in kinds else "H"
    # Reversed, so that the first of an n-best list stays.
    best = {i: rest.partition("\t")[2] for kind, i, rest in reversed(entries) if kind == wanted}
    once_each = "S" if "S" in kinds else wanted
    seen = Counter(i for kind, i, _ in entries if kind == once_each)
    faults = {
        "repeated": sorted(i for i in seen if seen[i] > 1),
        "missing": [i for i in range(count) if i not in best],
        "beyond the source": sorted(i for i in best if i >= count),
    }
    found = [
        f"{len(ids)} {fault} ({', '.join(map(str, ids[:3]))}{', ...' * (len(ids) > 3)})"
        for fault, ids in faults.items()
        if ids
    ]
    if found:
        raise TeachselError(
            f"{path}: of the sentence ids, {'; '.join(found)}. "
            f"Give one whole log of the {count} source lines."
        )
    return [best[i] for i in range(count)]


def step_of(path: Path) -> int:
    """The last number in the file's name."""
    numbers = re.findall(r"[0-9]+", path.stem if path.suffix in OPENERS else path.name)
    if not numbers:
        raise TeachselError(f"{path} has no step in its name. Name it like hyp-4000.txt.")
    return int(numbers[-1])
