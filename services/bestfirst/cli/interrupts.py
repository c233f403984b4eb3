"""Lets a first Ctrl-C stop a search without losing what it has found."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console


@contextmanager
def gentle_interrupt(console: Console, *, enabled: bool | None) -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, and is raised when the block ends. A second acts at once.

    If `enabled` is None, this holds in a terminal only.
    """
    enabled = console.is_terminal if enabled is None else enabled
    stopping, before = threading.Event(), signal.getsignal(signal.SIGINT)

    def stop(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        stopping.set()

    if enabled:
        signal.signal(signal.SIGINT, stop)
    try:
        yield stopping
    finally:
        if enabled:
            signal.signal(signal.SIGINT, before)
    if stopping.is_set():
        console.print("Stopped. The proofs that were found are kept.")
        raise KeyboardInterrupt
