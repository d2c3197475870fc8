"""Results are named by what they depend on, built aside, and published by one rename."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError

_CHECKSUMS = ".checksums.json"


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
    staging = staging_path(path)
    try:
        yield staging
    except BaseException:
        # Half a file is of no use, and the disk may be full.
        if staging.is_file():
            staging.unlink()
        raise
    staging.replace(path)


@contextmanager
def building(folder: Path) -> Iterator[Path]:
    """Like `writing`, for a folder. What an interrupted attempt left is there to resume from."""
    with writing(folder) as staging:
        staging.mkdir(exist_ok=True)
        (staging / _CHECKSUMS).unlink(missing_ok=True)
        yield staging
        files = (path for path in staging.iterdir() if path.is_file() and path.name[0] != ".")
        write_json(staging / _CHECKSUMS, {path.name: file_hash(path) for path in sorted(files)})


def checked(path: Path) -> Path:
    """A result's file, if it is as it was published. The first release kept no checksums."""
    listed = path.with_name(_CHECKSUMS)
    expected = read_json(listed).get(path.name) if path != listed and listed.exists() else None
    if expected and not (path.exists() and file_hash(path) == expected):
        raise TeachselError(
            f"{path} is not as it was written. Restore it from a copy, or delete {path.parent} "
            "and run the command that made it again."
        )
    return path


def write_json(path: Path, value: Any) -> None:
    with writing(path) as staging:
        staging.write_text(json.dumps(value, indent=2, allow_nan=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(checked(path).read_bytes())
    except ValueError as error:
        raise TeachselError(f"{path} is damaged ({error}). Restore it from a copy.") from None


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
