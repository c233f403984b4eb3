"""Adds up the time that Lean spends on a job, by kind of work, across tasks and services."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

HEADER = "x-lean-seconds"  # in which a service tells its caller, as JSON

_totals: ContextVar[dict[str, float] | None] = ContextVar("lean_seconds", default=None)


@contextmanager
def metering(totals: dict[str, float]) -> Iterator[None]:
    """What this task records goes into `totals`, and so does what the tasks that it starts do."""
    token = _totals.set(totals)
    try:
        yield
    finally:
        _totals.reset(token)


def record(kind: str, seconds: float) -> None:
    if (totals := _totals.get()) is not None:
        totals[kind] = round(totals.get(kind, 0) + seconds, 5)
