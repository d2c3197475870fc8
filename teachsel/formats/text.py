"""Text files with one sentence to a line. Only a line feed ends a line."""

import bz2
import gzip
import hashlib
import lzma
import sys
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read_lines(path: Path | None) -> list[str]:
    """The lines of a UTF-8 file, which may be compressed, or of standard input."""
    if path is None:
        return _split(sys.stdin.buffer.read(), "standard input")
    try:
        with OPENERS.get(path.suffix, open)(path, "rb") as file:
            return _split(file.read(), str(path))
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise TeachselError(f"Cannot read {path}: {reason}. Check the path and the file.") from None


def _split(content: bytes, name: str) -> list[str]:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TeachselError(f"{name}, line {line}: not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise TeachselError(f"{name}, line {line}: a NUL byte. Save the file as UTF-8 text.")
    if "\n" not in text.rstrip("\n") and "\r" in text.rstrip("\r\n"):
        raise TeachselError(f"{name}, line 1: lines end in CR alone. Save it with LF or CRLF.")
    lines = [line.rstrip("\r") for line in text.split("\n")]
    return lines if lines[-1] else lines[:-1]


def read_parallel(first: Path, *others: Path) -> list[list[str]]:
    """Files whose lines belong together."""
    texts = [read_lines(path) for path in (first, *others)]
    for path, lines in zip(others, texts[1:], strict=True):
        if len(lines) != len(texts[0]):
            raise TeachselError(
                f"{first} has {len(texts[0])} lines but {path} has {len(lines)}. "
                "Their lines must pair up one to one."
            )
    return texts


def require_text(lines: Iterable[str], path: object) -> None:
    if not any(line.strip() for line in lines):
        raise TeachselError(f"{path} is empty. Check the path.")


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def lines_digest(lines: Iterable[str]) -> str:
    return hashlib.sha256(encode_lines(lines)).hexdigest()


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.write_bytes(encode_lines(lines))


def read_written_lines(path: Path) -> list[str]:
    """Exactly what `write_lines` wrote."""
    return path.read_bytes().decode().split("\n")[:-1]


def split_words(line: str) -> list[str]:
    """Split at spaces and tabs only: a no-break space is part of a word."""
    words = line.replace("\t", " ").split(" ")
    return [word for word in words if word] if "" in words else words
