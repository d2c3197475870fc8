"""Align the words of two files."""

from pathlib import Path

from teachsel import events
from teachsel.analysis.alignment import Direction, Links, WordAligner, check_word_counts
from teachsel.cores import cores
from teachsel.formats.text import StrPath, require_pairs
from teachsel.formats.word_ids import WordIds
from teachsel.smt.symmetrize import Link


def align(source: StrPath, target: StrPath, direction: Direction = "forward") -> list[list[Link]]:
    """Each line's (source position, target position) links, as `fast_align -d -o -v` gives."""
    return align_to_arrays(source, target, direction).to_lists()


def align_to_arrays(source: StrPath, target: StrPath, direction: Direction = "forward") -> Links:
    """The same links in two arrays, which a large corpus needs."""
    paths = Path(source), Path(target)
    left, right = (WordIds.read(path)[1] for path in paths)
    require_pairs(paths, [left, right])
    for path, text in zip(paths, (left, right), strict=True):
        check_word_counts(text.lengths, path)
    if empty := ((left.lengths == 0) | (right.lengths == 0)).sum():
        events.warn(f"{empty} line(s) have an empty side, and so no links.")
    return WordAligner(left, right, cores()).align(left, right, direction)
