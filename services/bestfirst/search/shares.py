"""A strategy's account of Lean's time, and the limits that it sets on parts of its own work.

All seconds here are seconds of Lean work, unless they are said to be on the clock. No limit depends
on the job's budget, so a longer job begins as a shorter one does.
"""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace

_current: ContextVar["Share | None"] = ContextVar("share", default=None)


class Share:
    def __init__(self, weight: float = 1) -> None:
        self.weight = weight
        self.spent = 0.0
        self._alarms: dict[Callable[[], None], float] = {}

    @staticmethod
    def current() -> "Share | None":
        return _current.get()

    @contextmanager
    def paying(self) -> Iterator["Allowance"]:
        """The Lean work of this task, and of the tasks that it starts, goes on this account."""
        token = _current.set(self)
        try:
            yield Allowance(self)
        finally:
            _current.reset(token)

    def charge(self, seconds: float) -> None:
        self.spent += seconds
        for ring in [ring for ring, due in self._alarms.items() if due <= self.spent]:
            del self._alarms[ring]
            ring()

    @contextmanager
    def alarm(self, due: float, ring: Callable[[], None]) -> Iterator[None]:
        """Calls `ring` once so many seconds are spent."""
        self._alarms[ring] = due
        self.charge(0)
        try:
            yield
        finally:
            self._alarms.pop(ring, None)


@dataclass(frozen=True)
class Allowance:
    """What one piece of a strategy's work may still spend."""

    share: Share
    until: float = math.inf  # the share's `spent`
    deadline: float = math.inf  # on the clock, for limits that a request gives

    @property
    def left(self) -> float:
        return max(self.until - self.share.spent, 0) if now() < self.deadline else 0

    def next(self, seconds: float) -> "Allowance":
        return replace(self, until=min(self.until, self.share.spent + seconds))

    def growing(self, least: float, fraction: float) -> float:
        """The seconds for a turn. Turns get longer as the strategy goes on."""
        return max(least, fraction * self.share.spent)

    def on_clock(self, seconds: float) -> "Allowance":
        return replace(self, deadline=min(self.deadline, now() + seconds))

    @asynccontextmanager
    async def limit(self) -> AsyncIterator[None]:
        """Ends the block, with no error, once nothing is left."""
        with suppress(TimeoutError):
            async with timeout_at(self.deadline) as clock:

                def end() -> None:
                    if not clock.expired():
                        clock.reschedule(now())

                with self.share.alarm(self.until, end):
                    yield


def now() -> float:
    return asyncio.get_running_loop().time()


def timeout_at(deadline: float) -> asyncio.Timeout:
    return asyncio.timeout_at(deadline if math.isfinite(deadline) else None)
