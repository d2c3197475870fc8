"""Tensor files. Errors name the file, and a full disk is an OSError as for any other file."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor

from teachsel import interrupts
from teachsel.errors import TeachselError
from teachsel.store.files import checked, writing

Tensors = dict[str, Tensor]


def save_tensors(path: Path, tensors: Tensors) -> None:
    with writing(path) as staging:
        staging.write_bytes(save({name: x.contiguous() for name, x in tensors.items()}))


def load_tensors(path: Path) -> Tensors:
    try:
        # torch would turn a KeyboardInterrupt in here into a ValueError.
        with interrupts.held_back():
            return load_file(checked(path))
    except SafetensorError as error:
        raise TeachselError(f"{path} is damaged ({error}). Restore it from a copy.") from None
