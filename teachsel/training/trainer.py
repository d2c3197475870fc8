"""The training loop. Stopping and resuming it changes no weight."""

import time
import zlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from teachsel import events, interrupts
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Model
from teachsel.settings.schema import Training
from teachsel.store.tensors import Tensors, load_tensors, save_tensors
from teachsel.training import team
from teachsel.training.batches import batches
from teachsel.training.optimizer import MasterWeights
from teachsel.training.schedule import learning_rate

_CHECK_EVERY_STEPS = 20
_SAVE_EVERY_SECONDS = 300


class Trainer:
    def __init__(
        self,
        model: Model,
        source: Sentences,
        target: Sentences,
        settings: Training,
        seed: int,
        dtype: torch.dtype,
    ) -> None:
        self.model, self.source, self.target = model, source, target
        self.settings, self.seed = settings, seed
        self.optimizer = MasterWeights(model, settings, dtype)
        self.step = 0
        self.tokens = 0
        self.seconds = 0.0
        # How many pieces each part of a batch is cut into, after running out of memory.
        self._pieces = 1

    def train(self, name: str, stops: list[int], state_path: Path) -> Iterator[int]:
        """Resume from `state_path`, and pause at each of `stops` for the caller to save or score.

        A pause may have been interrupted, so the one that the state was saved at comes again.
        """
        if state_path.exists():
            self._restore(state_path)
        if self.step in stops:
            yield self.step
        saved = time.monotonic()
        for batch in self._remaining_batches():
            with interrupts.held_back() as interrupted:
                started = time.monotonic()
                loss = self.update(batch)
                saving = self.step in stops or interrupted or started - saved > _SAVE_EVERY_SECONDS
                if saving or self.step % _CHECK_EVERY_STEPS == 0:
                    self._check(name, loss)
                    events.announce(events.Progress(name, self.step, self.settings.steps))
                self.seconds += time.monotonic() - started
                if saving or interrupted:
                    self._save(state_path)
                    saved = time.monotonic()
            if self.step in stops:
                yield self.step

    def follow(self) -> None:
        """Do this process's share of the leader's updates."""
        for batch in self._remaining_batches():
            self.update(batch)

    def _remaining_batches(self) -> Iterator[np.ndarray]:
        self.step, settings = team.from_leader(self.step), self.settings
        for tensor in self.optimizer.state().values():
            team.copy_from_leader(tensor)
        self.optimizer.restore(self.optimizer.state())
        tokens, pool = settings.batch_tokens, settings.length_pool
        order = batches(self.source, self.target, tokens, pool, self.seed)
        return islice(order, self.step, settings.steps)

    def update(self, batch: np.ndarray) -> torch.Tensor:
        """Take one step on these sentences, and return their loss per token."""
        self.step += 1
        if not self.model.training:
            self.model.train()
        self.model.progress = self.step / self.settings.steps
        while (loss := self._try_gradient(batch)) is None:
            if self._pieces >= len(batch):
                raise TeachselError(
                    "One sentence does not fit in the GPU's memory. Free some, or use a smaller "
                    "model or data.max_length."
                )
            self._pieces *= 2
            events.warn(f"Out of GPU memory; going on with batches in {self._pieces} pieces.")
        team.add_up(self.optimizer.gradient)
        team.add_up(loss)
        offsets = self.target.offsets
        tokens = int((offsets[batch + 1] - offsets[batch]).sum()) + len(batch)
        self.optimizer.update(self.step, learning_rate(self.settings, self.step), tokens)
        self.tokens += tokens
        return loss / tokens

    def _try_gradient(self, batch: np.ndarray) -> torch.Tensor | None:
        """The summed loss of this process's parts of the batch, or None if memory ran out."""
        count = -(-self.settings.accumulate // team.size()) * team.size()
        seeds = np.random.SeedSequence([self.seed, self.step]).generate_state(count)
        parts = list(zip(seeds, np.array_split(batch, count), strict=True))
        total = torch.zeros((), device=self.model.device)
        self.optimizer.clear_gradient()
        try:
            for seed, part in parts[team.rank() :: team.size()]:
                torch.manual_seed(seed)
                for piece in filter(len, np.array_split(part, self._pieces)):
                    source, target = self.source.take(piece), self.target.take(piece)
                    loss = self.model.loss(source, target, self.settings.label_smoothing)
                    self.optimizer.add_gradient(loss)
                    total += loss.detach()
        except torch.OutOfMemoryError:
            return None
        return total

    def _check(self, name: str, loss: torch.Tensor) -> None:
        if not (loss + self.optimizer.master.sum()).isfinite():
            raise TeachselError(
                f"Training diverged ({name}, loss {loss.item()} at step {self.step}). "
                "Lower its learning_rate, or set its clip_norm."
            )

    def _save(self, path: Path) -> None:
        state = {name: tensor.cpu() for name, tensor in self.optimizer.state().items()}
        counters = [self.step, self.tokens, self.seconds]
        state["counters"] = torch.tensor(counters, dtype=torch.float64)
        save_tensors(path, state | {"checksum": torch.tensor(_checksum(state))})

    def _restore(self, path: Path) -> None:
        try:
            state = load_tensors(path)
        except TeachselError:
            state = {}
        # The first release kept no checksum.
        stored = state.pop("checksum", None)
        if "counters" not in state or (stored is not None and stored != _checksum(state)):
            raise TeachselError(
                f"{path} is damaged. Restore it from a copy, or delete it to repeat this "
                "training from its start."
            )
        self.optimizer.restore(state)
        step, tokens, self.seconds = state["counters"].tolist()
        self.step, self.tokens = int(step), int(tokens)


def _checksum(state: Tensors) -> int:
    return sum(zlib.crc32(tensor.numpy().data) for tensor in state.values())
