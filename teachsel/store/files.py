"""Results are named by what they depend on, built aside, and published by one rename."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError


def make_key(name: str, version: int, *inputs: Any) -> str:
    """Raise a stage's `version` by hand whenever its output changes."""
    described = json.dumps([version, *inputs], sort_keys=True)
    return f"{name}-{hashlib.sha256(described.encode()).hexdigest()[:10]}"


def staging_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file, which replaces `path` if the block succeeds."""
    if path.is_symlink() or path.is_char_device() or path.is_fifo():
        # Such as /dev/stdout, which must be written through and not replaced.
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    yield staging_path(path)
    staging_path(path).replace(path)


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Like `writing`, for a folder. What an interrupted attempt left is there to resume from."""
    with writing(folder) as staging:
        staging.mkdir(exist_ok=True)
        yield staging


def write_json(path: Path, value: Any) -> None:
    with writing(path) as staging:
        staging.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise TeachselError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
