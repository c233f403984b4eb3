"""Lets a first Ctrl-C stop a search without losing what it has found."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console

INTERRUPTED = 130  # the exit status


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


@contextmanager
def ending_on_signals() -> Iterator[None]:
    """SIGTERM and SIGHUP act as Ctrl-C does, so that a run cancels its job on its way out."""
    numbers = signal.SIGTERM, signal.SIGHUP
    before = {number: signal.getsignal(number) for number in numbers}
    for number in numbers:
        if before[number] is not signal.SIG_IGN:  # as under `nohup`
            signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, before[number])
