"""Text that subword-nmt (`to@@ ken`) or sentencepiece (`▁to ken`) has already segmented."""

import re
from collections.abc import Sequence
from typing import Literal

Marker = Literal["@@", "▁"]
_CONTINUATION = re.compile(r"(?<=\S)@@(?: |$)")


def is_segmented(line: str, marker: Marker) -> bool:
    return line.startswith("▁") if marker == "▁" else bool(_CONTINUATION.search(line))


def find_marker(lines: Sequence[str]) -> Marker | None:
    """Raw text holds a stray marker now and then; segmented text has them in many lines."""
    sample = [line for line in lines[:: max(1, len(lines) // 10_000)] if line]
    if sum(is_segmented(line, "▁") for line in sample) > len(sample) / 2:
        return "▁"
    if sum(is_segmented(line, "@@") for line in sample) > len(sample) / 50:
        return "@@"
    return None


def join(lines: Sequence[str], marker: Marker | None) -> list[str]:
    if marker == "▁":
        # A line with no mark is raw text, and its spaces are real.
        return [x.replace(" ", "").replace("▁", " ").strip(" ") if "▁" in x else x for x in lines]
    if marker == "@@":
        return [_CONTINUATION.sub("", line) for line in lines]
    return list(lines)


def join_if_segmented(lines: Sequence[str]) -> list[str]:
    return join(lines, find_marker(lines))
