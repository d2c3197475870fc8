"""fairseq's dictionaries, and its memory-mapped token files."""

import re
import struct
from pathlib import Path

import numpy as np

from teachsel.errors import TeachselError
from teachsel.formats.text import read_lines
from teachsel.formats.token_arrays import EOS, SPECIAL_TOKENS, Sentences, offsets_of

_HEADER = struct.Struct("<9sQBQ")
_MAGIC, _VERSION = b"MMIDIDX\0\0", 1
_TYPES = {1: "u1", 2: "i1", 3: "<i2", 4: "<i4", 5: "<i8", 8: "<u2", 9: "<u4", 10: "<u8"}
_SMALL, _LARGE, _MOST_SMALL_IDS = 8, 4, 65_500
_ENTRY = re.compile(r"(.*) -?\d+( #fairseq:overwrite)?\s*", re.DOTALL)
_REMEDY = "Make it again with fairseq-preprocess."


def languages_of(folder: Path) -> tuple[str, str] | None:
    """The direction that its files are named for, as in train.de-en.de.idx."""
    named = {path.stem.removeprefix("dict.") for path in folder.glob("dict.*.txt")}
    pairs = [(a, b) for a in named for b in named if any(folder.glob(f"*.{a}-{b}.{a}.idx"))]
    return pairs[0] if len(pairs) == 1 else None


def read_dictionary(path: Path) -> list[str]:
    """Its lines, checked. A line is a token, a space and a count."""
    lines, seen = read_lines(path), set(SPECIAL_TOKENS)
    while lines and not lines[-1].strip():
        lines.pop()
    for number, line in enumerate(lines, 1):
        entry = _ENTRY.fullmatch(line)
        if not entry:
            raise TeachselError(f"{path}, line {number}: not a token and a count. {_REMEDY}")
        if entry[1] in seen and not entry[2]:
            raise TeachselError(f"{path}, line {number}: {entry[1]!r} is there twice. {_REMEDY}")
        seen.add(entry[1])
    if not lines:
        raise TeachselError(f"{path} is empty. {_REMEDY}")
    return lines


def token_of(line: str) -> str:
    return _ENTRY.sub(r"\1", line, count=1)


def read_tokens(prefix: Path, vocabulary_size: int) -> Sentences:
    """Each sentence still has its end symbol."""
    index, data = Path(f"{prefix}.idx"), Path(f"{prefix}.bin")
    with index.open("rb") as file:
        header = file.read(_HEADER.size).ljust(_HEADER.size, b"\xff")
        magic, version, code, count = _HEADER.unpack(header)
        if (magic, version) != (_MAGIC, _VERSION) or code not in _TYPES:
            raise TeachselError(f"{index} is not an index of --dataset-impl mmap. {_REMEDY}")
        if index.stat().st_size != _HEADER.size + 12 * count:
            raise TeachselError(f"{index} does not hold its {count:,} sentences. {_REMEDY}")
        lengths, starts = np.fromfile(file, "<i4", count), np.fromfile(file, "<i8", count)
    kind, offsets = np.dtype(_TYPES[code]), offsets_of(lengths)
    places = np.append(starts, data.stat().st_size)
    if (lengths < 0).any() or not np.array_equal(places, offsets * kind.itemsize):
        raise TeachselError(f"{data} does not fit its index; one of them is damaged. {_REMEDY}")
    tokens = np.memmap(data, kind, "r") if offsets[-1] else np.zeros(0, kind)
    if tokens.min(initial=0) < 0 or tokens.max(initial=0) >= vocabulary_size:
        raise TeachselError(
            f"{data} has ids beyond the {vocabulary_size:,} tokens of its dictionary. "
            "Use the dictionary that it was made with."
        )
    return Sentences(tokens, offsets)


def write_tokens(prefix: Path, text: Sentences, vocabulary_size: int) -> None:
    code = _SMALL if vocabulary_size < _MOST_SMALL_IDS else _LARGE
    text, kind = text.ending_with(EOS), np.dtype(_TYPES[code])
    text.tokens.astype(kind).tofile(f"{prefix}.bin")
    with Path(f"{prefix}.idx").open("wb") as file:
        file.write(_HEADER.pack(_MAGIC, _VERSION, code, len(text)))
        text.lengths.astype("<i4").tofile(file)
        (text.offsets[:-1] * kind.itemsize).astype("<i8").tofile(file)
