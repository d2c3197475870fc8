"""Copy results to where the user reads them, without losing anything of theirs."""

import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError
from teachsel.store.files import checked, file_hash, read_json, write_json, writing
from teachsel.store.run_folder import MANIFEST, RunFolder, is_run


def export_files(copies: dict[Path, Path], manifest: Path, facts: dict[str, Any]) -> None:
    """`copies` maps each destination to its original. The manifest lists their hashes."""
    hashes = {path.name: file_hash(checked(original)) for path, original in copies.items()}
    refuse_overwriting(copies, manifest, coming=hashes.values())
    for path, original in copies.items():
        with writing(path) as staging:
            shutil.copyfile(original, staging)
    write_json(manifest, {"made_by": "teachsel"} | facts | {"files": hashes})


def replaceable_files(out: Path) -> list[Path]:
    """What the folder `out` holds, if it is new or empty or an unchanged export."""
    if out.is_file():
        raise TeachselError(f"{out} is a file. Give a new or empty folder.")
    place = out.resolve()
    if is_run(place.parent) and place == RunFolder.open(place.parent).published:
        raise TeachselError(f"{out} holds a model or corpus of its run. Give another folder.")
    manifest = out / MANIFEST
    earlier = [path for path in sorted(out.glob("[!.]*")) if path != manifest]
    if earlier and not manifest.exists():
        raise TeachselError(f"{out} is not empty. Give a new or empty folder.")
    refuse_overwriting(earlier, manifest)
    return earlier


@contextmanager
def exporting(out: Path, **facts: Any) -> Iterator[Path]:
    """Yield a folder whose files become all of `out`."""
    earlier = replaceable_files(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=out.parent) as name:
        yield Path(name)
        copies = {out / path.name: path for path in sorted(Path(name).iterdir())}
        export_files(copies, out / MANIFEST, facts)
    for path in set(earlier) - set(copies):
        path.unlink()


def refuse_overwriting(files: Iterable[Path], manifest: Path, coming: Collection[str] = ()) -> None:
    """A file may be replaced if its hash is the manifest's, or is that of what is `coming`."""
    earlier = read_json(manifest) if manifest.exists() else {}
    is_ours = isinstance(earlier, dict) and ("teachers" in earlier or "made_by" in earlier)
    ours = earlier.get("files", {}) if is_ours else {}
    foreign = [
        path
        for path in files
        if path.is_dir()
        or (path.exists() and file_hash(path) not in (ours.get(path.name), *coming))
    ]
    if foreign or (manifest.exists() and not ours):
        raise TeachselError(
            f"{[*foreign, manifest][0]} exists and is not an unchanged output of teachsel. "
            "Move it away, and run the command again."
        )
