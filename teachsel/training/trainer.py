"""The training loop. Stopping and resuming it changes no weight."""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from teachsel import events
from teachsel.errors import TeachselError
from teachsel.formats.token_arrays import Sentences
from teachsel.models.base import Model
from teachsel.settings.schema import Training
from teachsel.store.files import writing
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

    def train(self, name: str, stops: list[int], state_path: Path) -> Iterator[int]:
        """Resume from `state_path`, and pause at each of `stops` for the caller to save or score.

        State is saved only after a pause, so a pause that is interrupted comes again.
        """
        if state_path.exists():
            self._restore(state_path)
        settings = self.settings
        order = batches(
            self.source, self.target, settings.batch_tokens, settings.length_pool, self.seed
        )
        saved = time.monotonic()
        for batch in islice(order, self.step, settings.steps):
            started = time.monotonic()
            loss = self.update(batch)
            pausing = self.step in stops
            if pausing or self.step % _CHECK_EVERY_STEPS == 0:
                self._check(name, loss)
                events.announce(events.Progress(name, self.step, settings.steps))
            self.seconds += time.monotonic() - started
            if pausing:
                yield self.step
            if pausing or time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                self._check(name, loss)
                self._save(state_path)
                saved = time.monotonic()

    def update(self, batch: np.ndarray) -> torch.Tensor:
        """Take one step on these sentences, and return their loss per token."""
        self.step += 1
        if not self.model.training:
            self.model.train()
        self.model.progress = self.step / self.settings.steps
        torch.manual_seed(np.random.SeedSequence([self.seed, self.step]).generate_state(1)[0])
        losses: list[torch.Tensor] = []
        tokens = 0
        for part in np.array_split(batch, min(self.settings.accumulate, len(batch))):
            source, target = self.source.take(part), self.target.take(part)
            loss = self.model.loss(source, target, self.settings.label_smoothing)
            self.optimizer.add_gradient(loss, first=not losses)
            losses.append(loss.detach())
            tokens += len(target.tokens) + len(target)
        self.optimizer.update(self.step, learning_rate(self.settings, self.step), tokens)
        self.tokens += tokens
        return torch.stack(losses).sum() / tokens

    def _check(self, name: str, loss: torch.Tensor) -> None:
        if not loss.isfinite():
            raise TeachselError(
                f"Training diverged ({name}, loss {loss.item()} at step {self.step}). "
                "Lower its learning_rate, or set its clip_norm."
            )

    def _save(self, path: Path) -> None:
        counters = torch.tensor([self.step, self.tokens, self.seconds], dtype=torch.float64)
        with writing(path) as staging:
            save_file({**self.optimizer.state(), "counters": counters}, staging)

    def _restore(self, path: Path) -> None:
        state = load_file(path)
        self.optimizer.restore(state)
        step, tokens, self.seconds = state["counters"].tolist()
        self.step, self.tokens = int(step), int(tokens)
