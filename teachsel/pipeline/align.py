"""Align the words of two files."""

from pathlib import Path

from teachsel import events
from teachsel.analysis.alignment import Direction, WordAligner
from teachsel.cores import cores
from teachsel.formats.text import read_parallel, split_words
from teachsel.formats.word_ids import pausing_garbage_collection
from teachsel.pipeline.request import StrPath
from teachsel.smt.symmetrize import Link


@pausing_garbage_collection()
def align(source: StrPath, target: StrPath, direction: Direction = "forward") -> list[list[Link]]:
    """Each line's (source position, target position) links, as `fast_align -d -o -v` gives."""
    texts = read_parallel(Path(source), Path(target))
    left, right = ([split_words(line) for line in lines] for lines in texts)
    empty = sum(not all(pair) for pair in zip(left, right, strict=True))
    if empty:
        events.warn(f"{empty} line(s) have an empty side, and so no links.")
    return WordAligner(left, right, cores()).align(left, right, direction)
