"""Ctrl-C and SIGTERM, both as KeyboardInterrupt, and held back where stopping would lose work."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def handled_by(handler: Callable[..., Any] | int) -> Iterator[None]:
    """Python gives signals to the main thread only, so in another this does nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in SIGNALS if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


@contextmanager
def held_back() -> Iterator[list[int]]:
    """Yields the signals that have come. The first takes effect when the block ends."""
    received: list[int] = []
    with handled_by(lambda number, _: received.append(number)):
        yield received
    if received:
        signal.raise_signal(received[0])


@contextmanager
def stopped_by(stop: Callable[..., Any]) -> Iterator[None]:
    """`stop` raises. Native code can turn that into an error of its own, so it raises again."""
    received: list[int] = []

    def handle(number: int, frame: object) -> None:
        received.append(number)
        stop(number, frame)

    try:
        with handled_by(handle):
            yield
    except Exception:
        if received:
            stop(received[0], None)
        raise
