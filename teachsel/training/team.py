"""The processes that torchrun starts. Each takes a share of every batch; the first one leads."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor

# The others wait while the leader profiles or distils, however long that takes.
_PATIENCE = timedelta(days=30)


def join() -> None:
    gpus = torch.cuda.device_count()
    if gpus:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % gpus)
    dist.init_process_group("cpu:gloo,cuda:nccl" if gpus else "gloo", timeout=_PATIENCE)


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def from_leader(value: Any = None) -> Any:
    values = [value]
    if size() > 1:
        dist.broadcast_object_list(values, src=0, device=torch.device("cpu"))
    return values[0]


def copy_from_leader(tensor: Tensor) -> None:
    if size() > 1:
        dist.broadcast(tensor, src=0)


def add_up(tensor: Tensor) -> None:
    if size() > 1:
        dist.all_reduce(tensor)


def dismiss() -> None:
    """The others take the closed connection as the end, wherever they are waiting."""
    dist.destroy_process_group()


@contextmanager
def until_leader_leaves() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        # gloo has no error class of its own for this.
        if not re.search("Connection (closed|reset)|Broken pipe", str(error)):
            raise
