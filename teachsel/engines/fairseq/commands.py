"""Run one of fairseq's commands on our tokens."""

import ctypes
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

from teachsel.corpus.vocabularies import SIDES, Vocabularies
from teachsel.engines.fairseq.options import Options, as_flags
from teachsel.engines.hardware import Hardware
from teachsel.errors import TeachselError
from teachsel.formats.data_bin import write_tokens
from teachsel.formats.text import write_lines
from teachsel.formats.token_arrays import SPECIAL_TOKENS, Sentences

_ERROR_LINES, _ERROR_LINE_LENGTH = 8, 300
# From Linux's prctl.h.
_PR_SET_PDEATHSIG = 1


def find_command(name: str, environment: str | None) -> str:
    found = shutil.which(name, path=str(Path(environment, "bin")) if environment else None)
    if not found:
        raise TeachselError(
            f"There is no {name} {f'in {environment}/bin' if environment else 'on PATH'}. Install "
            "it with: micromamba create -y -p DIR -c conda-forge fairseq 'pytorch=*=cpu*' "
            "(or a CUDA pytorch), and add --set fairseq.environment=DIR."
        )
    return found


def write_data(folder: Path, split: str, sides: tuple[Sentences, ...], words: Vocabularies) -> None:
    """Tokens are spelt as their ids, so nothing depends on how fairseq treats text."""
    for side in SIDES:
        ids = range(len(SPECIAL_TOKENS), words.of(side).size)
        write_lines(folder / f"dict.{side}.txt", (f"{i} 1" for i in ids))
    for side, text in zip(SIDES, sides, strict=False):
        write_tokens(folder / f"{split}.source-target.{side}", text, words.of(side).size)


def run(
    command: str, data: Path, options: Options, more_flags: str, hardware: Hardware
) -> Iterator[str]:
    """Yield the lines that it prints. The user's flags come last, and so win."""
    options = options | {"source_lang": "source", "target_lang": "target", "num_workers": 0}
    options |= {"cpu": not hardware.is_gpu, "distributed_world_size": 1}
    if hardware.is_gpu:
        index = hardware.device.index
        options["device_id"] = torch.cuda.current_device() if index is None else index
    arguments = [command, str(data), *as_flags(options), *shlex.split(more_flags)]
    # fairseq cannot load its own checkpoints otherwise. It sees none but this run's.
    settings = {"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1", "PYTHONUNBUFFERED": "1"}
    settings["OMP_NUM_THREADS"] = str(torch.get_num_threads())
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    last_lines: deque[str] = deque(maxlen=_ERROR_LINES)
    with subprocess.Popen(
        arguments, env=inherited | settings, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, encoding="utf-8", errors="replace", preexec_fn=_tied_to_parent(),
    ) as process:  # fmt: skip
        try:
            for line in process.stdout or ():
                # A usage message's lines of flags would hide the error below them.
                if not line.lstrip().startswith("[-"):
                    last_lines.append(line.rstrip()[:_ERROR_LINE_LENGTH])
                yield line
            process.wait()
        finally:
            process.kill()
    if process.returncode:
        said = "\n  ".join(last_lines)
        raise TeachselError(f"{Path(command).name} failed ({process.returncode}):\n  {said}")


def _tied_to_parent() -> "partial[int] | None":
    """If teachsel is killed, an orphan would go on writing in the run folder."""
    if sys.platform != "linux":
        return None
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
