"""Copy a distilled corpus to where the user reads it, without losing anything of theirs."""

import shutil
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from teachsel.errors import TeachselError
from teachsel.store.files import file_hash, read_json, write_json, writing
from teachsel.store.run_folder import MANIFEST


def export_corpus(corpus: Path, sides: dict[str, Path], manifest: Path, **facts: Any) -> None:
    """`sides` says where "source" and "target" go."""
    copies = {path: corpus / f"train.{side}" for side, path in sides.items()}
    hashes = {path.name: file_hash(original) for path, original in copies.items()}
    refuse_overwriting(copies, manifest, coming=hashes.values())
    for path, original in copies.items():
        with writing(path) as staging:
            shutil.copyfile(original, staging)
    write_json(manifest, read_json(corpus / MANIFEST) | facts | {"files": hashes})


def refuse_overwriting(files: Iterable[Path], manifest: Path, coming: Collection[str] = ()) -> None:
    """A file may be replaced if its hash is the manifest's, or is that of what is `coming`."""
    earlier = read_json(manifest) if manifest.exists() else {}
    ours = earlier.get("files", {}) if isinstance(earlier, dict) and "teachers" in earlier else {}
    foreign = [x for x in files if x.exists() and file_hash(x) not in (ours.get(x.name), *coming)]
    if foreign or (manifest.exists() and not ours):
        raise TeachselError(
            f"{[*foreign, manifest][0]} exists and is not an unchanged output of teachsel. "
            "Move it away, and run the command again."
        )
