"""Adds up the time that Lean spends on a job, by kind of work, across tasks and services."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

HEADER = "x-lean-seconds"  # in which a service tells its caller, as JSON

_totals: ContextVar[tuple[dict[str, float], ...]] = ContextVar("lean_seconds", default=())


@contextmanager
def metering(*totals: dict[str, float]) -> Iterator[None]:
    """What this task records goes into `totals`, and so does what the tasks that it starts do."""
    token = _totals.set(totals)
    try:
        yield
    finally:
        _totals.reset(token)


def metering_too(totals: dict[str, float]) -> AbstractContextManager[None]:
    """The totals that are being kept already go on as well."""
    return metering(*_totals.get(), totals)


def record(kind: str, seconds: float) -> None:
    for totals in _totals.get():
        totals[kind] = round(totals.get(kind, 0) + seconds, 5)
