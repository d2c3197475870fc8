"""Text files with one sentence to a line. Only a line feed ends a line."""

import bz2
import codecs
import gzip
import hashlib
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from contextlib import nullcontext
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from teachsel.errors import TeachselError

StrPath = str | PathLike[str]
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
LONGEST_LINE_BYTES = 1_000_000
_BLOCK_LINES = 20_000


def read_chunks(path: Path | None) -> Iterator[bytes]:
    """A UTF-8 file, which may be compressed, or standard input, as runs of lines ending in LF."""
    try:
        opened = OPENERS.get(path.suffix, open)(path, "rb") if path else None
        with opened or nullcontext(sys.stdin.buffer) as file:
            yield from _clean_chunks(file, str(path or "standard input"))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise TeachselError(f"Cannot read {path}: {reason}. Check the path and the file.") from None


def _clean_chunks(file: BinaryIO, name: str) -> Iterator[bytes]:
    line = 1
    # Only a chunk's last line can be too long, and no more of it is read than shows that.
    while chunk := file.read(LONGEST_LINE_BYTES) + file.readline(LONGEST_LINE_BYTES + 1):
        if line == 1:
            chunk = chunk.removeprefix(codecs.BOM_UTF8)
        if fault := _first_fault(chunk, opens_file=line == 1):
            place, cause = fault
            line += chunk.count(b"\n", 0, place)
            raise TeachselError(f"{name}, line {line}: {cause}")
        if b"\r" in chunk:
            chunk = b"\n".join(part.rstrip(b"\r") for part in chunk.split(b"\n"))
        if chunk:
            line += chunk.count(b"\n")
            yield chunk if chunk.endswith(b"\n") else chunk + b"\n"


def _first_fault(chunk: bytes, opens_file: bool) -> tuple[int, str] | None:
    last_line = chunk.rfind(b"\n", 0, -1) + 1
    too_long = len(chunk) - last_line > LONGEST_LINE_BYTES
    try:
        # Such a line may be cut within a character.
        codecs.utf_8_decode(chunk, "strict", not too_long)
    except UnicodeDecodeError as error:
        return error.start, "not UTF-8. Save the file as UTF-8."
    if b"\0" in chunk:
        return chunk.index(b"\0"), "a NUL byte. Save the file as UTF-8 text."
    if opens_file and b"\n" not in chunk.rstrip(b"\n") and b"\r" in chunk.rstrip(b"\r\n"):
        return 0, "lines end in CR alone. Save it with LF or CRLF."
    if too_long:
        return last_line, f"over {LONGEST_LINE_BYTES:,} bytes. Put one sentence on each line."
    return None


def read_lines(path: Path | None) -> list[str]:
    return [line for chunk in read_chunks(path) for line in decode_lines(chunk)]


def read_parallel(first: Path, *others: Path) -> list[list[str]]:
    """Files whose lines belong together."""
    texts = [read_lines(path) for path in (first, *others)]
    require_pairs((first, *others), texts)
    return texts


def require_pairs(paths: Sequence[Path], texts: Sequence[Sized]) -> None:
    for path, lines in zip(paths, texts, strict=True):
        if len(lines) != len(texts[0]):
            raise TeachselError(
                f"{paths[0]} has {len(texts[0])} lines but {path} has {len(lines)}. "
                "Their lines must pair up one to one."
            )


def require_text(lines: Iterable[str], path: object) -> None:
    if not any(line.strip() for line in lines):
        raise TeachselError(f"{path} is empty. Check the path.")


def in_blocks(lines: Iterable[str], size: int = _BLOCK_LINES) -> Iterator[list[str]]:
    remaining = iter(lines)
    while block := list(islice(remaining, size)):
        yield block


def encode_lines(lines: Iterable[str]) -> bytes:
    return "\n".join([*lines, ""]).encode()


def decode_lines(content: bytes) -> list[str]:
    return content.decode().split("\n")[:-1]


def lines_digest(lines: Iterable[str]) -> str:
    digest = hashlib.sha256()
    for block in in_blocks(lines):
        digest.update(encode_lines(block))
    return digest.hexdigest()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("wb") as file:
        file.writelines(map(encode_lines, in_blocks(lines)))


def split_words(line: str) -> list[str]:
    """Split at spaces and tabs only: a no-break space is part of a word."""
    words = line.replace("\t", " ").split(" ")
    return [word for word in words if word] if "" in words else words
