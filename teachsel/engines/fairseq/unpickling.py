"""Read a checkpoint's tensors and plain values, and run nothing that it names."""

import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch
from torch._weights_only_unpickler import get_globals_in_pkl

from teachsel.errors import TeachselError

# Before torch 1.6 a file was three small pickles and then the checkpoint.
_PICKLES_IN_OLD_FORMAT = 4


class _Inert:
    """Stands in for every class and function but torch's own, and only keeps the state."""

    state: Any = None

    def __init__(self, *_: Any) -> None: ...

    def __setstate__(self, state: Any) -> None:
        self.state = state


def load_plain(path: Path) -> Any:
    try:
        is_zip = zipfile.is_zipfile(path)
        # torch prefers its own list of safe names to these.
        stand_ins: Any = [(_Inert, name) for name in _names_in(path, is_zip)]
        with torch.serialization.safe_globals(stand_ins), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True, mmap=is_zip)
    except Exception as error:  # A damaged pickle can raise anything.
        if isinstance(error, OSError) and error.filename:
            raise
        raise TeachselError(
            f"{path} is damaged, or is not a checkpoint that can be read without running code."
        ) from None


def _names_in(path: Path, is_zip: bool) -> set[str]:
    if is_zip:
        return set(torch.serialization.get_unsafe_globals_in_checkpoint(path))
    with path.open("rb") as file:
        return {name for _ in range(_PICKLES_IN_OLD_FORMAT) for name in get_globals_in_pkl(file)}


def fields(value: Any) -> dict[str, Any]:
    """The entries of a dict, a Namespace or an omegaconf container. Anything else has none."""
    if isinstance(value, _Inert) and isinstance(value.state, dict):
        value = value.state.get("_content", value.state)
    if not isinstance(value, dict):
        return {}
    return {str(name): _unwrapped(entry) for name, entry in value.items()}


def _unwrapped(value: Any) -> Any:
    """omegaconf keeps each value in a node."""
    is_node = isinstance(value, _Inert) and isinstance(value.state, dict) and "_val" in value.state
    return value.state["_val"] if is_node else value
