"""Notes and progress, sent through `logging` so that any front end or worker can carry them."""

import logging
from dataclasses import dataclass
from typing import Any

logger = logging.getLogger("teachsel")


@dataclass(frozen=True)
class Progress:
    task: str
    done: int
    total: int


@dataclass(frozen=True)
class Profiled:
    """A checkpoint's profile and the references', as `store.records` defines them."""

    checkpoint: Any
    reference: Any


def note(message: str) -> None:
    logger.info(message)


def warn(message: str) -> None:
    logger.warning(message)


def announce(event: Progress | Profiled) -> None:
    logger.debug("%s", event, extra={"event": event})
