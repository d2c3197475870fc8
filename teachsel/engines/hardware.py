"""Which device and precision to compute in, and on how many cores."""

import ctypes
import platform
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self, TypeVar

import numba
import torch

from teachsel.cores import cores
from teachsel.errors import TeachselError
from teachsel.settings.schema import Precision

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision

    @classmethod
    def choose(cls, device: str = "auto", precision: str = "auto") -> Self:
        chosen = _device(device)
        tune_process(cores())
        if precision == "auto":
            precision = "bfloat16" if _gains_from_bfloat16(chosen) else "float32"
        return cls(chosen, "bfloat16" if precision == "bfloat16" else "float32")

    def __str__(self) -> str:
        where = torch.cuda.get_device_name(self.device) if self.is_gpu else f"{cores()} CPU core(s)"
        return f"{where} in {self.precision}"

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"


def _use_threads(threads: int) -> None:
    # numba first: starting its OpenMP pool resets the count that torch shares.
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)


def map_on_threads(
    function: Callable[[Item], Result], items: Sequence[Item], device: torch.device
) -> list[Result]:
    """On a CPU, a core to each item beats all cores on one, as a decoding step is small."""
    threads = torch.get_num_threads()
    # numba's fallback pool aborts if two threads use it.
    if device.type != "cpu" or min(threads, len(items)) < 2 or _pool_is_single_user():
        return list(map(function, items))
    count = min(threads, len(items))
    pool = ThreadPoolExecutor(count, initializer=_use_threads, initargs=(threads // count,))
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
        _use_threads(threads)


def _pool_is_single_user() -> bool:
    numba.get_num_threads()  # starts the pool
    return numba.threading_layer() == "workqueue"


def tune_process(threads: int) -> None:
    _use_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' memory: faulting it in again costs a tenth of each update.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)


def _device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", name):
        raise TeachselError(f"Unknown device {name!r}. Use cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise TeachselError(f"Device {name} is not available to torch here. Use --device cpu.")
    return device


def _gains_from_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
