"""Who gets a core next.

API keys take turns. One key's work goes in order of arrival, unless a short wait saves a replay.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count, takewhile

_MOST_PASSES = 4  # times that a waiter may be overtaken


@dataclass(eq=False)
class _Waiter:
    granted: asyncio.Future[None]
    home: object
    owner: str
    when: Callable[[], bool] | None
    passes: int = 0


class CoreQueue:
    """A semaphore. No core is left idle while anyone waits who could use it."""

    def __init__(self, cores: int) -> None:
        self._free = cores
        self._clock = count()
        self._served_at: dict[str, int] = {}
        self._waiting: list[_Waiter] = []

    @property
    def has_free(self) -> bool:
        return self._free > 0

    async def acquire(
        self, home: object = None, owner: str = "", when: Callable[[], bool] | None = None
    ) -> None:
        """`home` is the busy worker whose turn the caller would rather take over.

        The turn comes only `when` a condition holds, which is tested at each `release` and `wake`.
        """
        if self._free and (when is None or when()):
            self._grant(owner)
            return
        waiter = _Waiter(asyncio.get_running_loop().create_future(), home, owner, when)
        self._waiting.append(waiter)
        try:
            await waiter.granted
        except asyncio.CancelledError:
            if not waiter.granted.cancelled():
                self.release()
            elif waiter in self._waiting:
                self._waiting.remove(waiter)
            raise

    def release(self, worker: object = None) -> None:
        self._free += 1
        self.wake(worker)

    def wake(self, worker: object = None) -> None:
        while self._free and (waiter := self._next(worker)):
            self._waiting.remove(waiter)
            if not waiter.granted.cancelled():
                waiter.granted.set_result(None)
                self._grant(waiter.owner)
                if waiter.when:  # what it waited for is now taken
                    return

    @asynccontextmanager
    async def turn(self, owner: str) -> AsyncIterator[None]:
        await self.acquire(owner=owner)
        try:
            yield
        finally:
            self.release()

    def _grant(self, owner: str) -> None:
        self._free -= 1
        self._served_at[owner] = next(self._clock)

    def _next(self, worker: object) -> _Waiter | None:
        """New work is left to a worker that has none of its own waiting, which spreads it."""
        if not (ready := [w for w in self._waiting if w.when is None or w.when()]):
            return None
        owner = min(ready, key=lambda w: self._served_at.get(w.owner, -1)).owner
        line = [waiter for waiter in ready if waiter.owner == owner]
        if line[0].passes >= _MOST_PASSES:
            return line[0]
        chosen = min(line, key=lambda w: (w.home is not worker, w.home is not None))
        for overtaken in takewhile(lambda w: w is not chosen, line):
            overtaken.passes += 1
        return chosen
