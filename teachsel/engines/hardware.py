"""Which device and precision to compute in, and on how many cores."""

import ctypes
import platform
import re
from dataclasses import dataclass
from typing import Self

import numba
import torch

from teachsel.cores import cores
from teachsel.errors import TeachselError
from teachsel.settings.schema import Precision

# From glibc's malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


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

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def is_gpu(self) -> bool:
        return self.device.type == "cuda"


def tune_process(threads: int) -> None:
    # numba first: starting its OpenMP pool resets the count that torch shares.
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
    torch.set_num_threads(threads)
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors' memory: faulting it in again costs a tenth of each update.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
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
