"""Turns on the cores: in order of arrival, except where a short wait saves a replay."""

import asyncio
from collections import deque
from dataclasses import dataclass
from itertools import takewhile

_MOST_PASSES = 4  # times that a waiter may be overtaken


@dataclass(eq=False)
class _Waiter:
    granted: asyncio.Future[None]
    home: object
    passes: int = 0


class Turns:
    """A semaphore. No core is left idle while anyone waits."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[_Waiter] = deque()

    async def acquire(self, home: object = None) -> None:
        """`home` is the busy worker whose turn the caller would rather take over."""
        if self._free:
            self._free -= 1
            return
        self._waiting.append(waiter := _Waiter(asyncio.get_running_loop().create_future(), home))
        try:
            await waiter.granted
        except asyncio.CancelledError:
            if not waiter.granted.cancelled():
                self.release()
            elif waiter in self._waiting:
                self._waiting.remove(waiter)
            raise

    def release(self, worker: object = None) -> None:
        while self._waiting:
            self._waiting.remove(waiter := self._next(worker))
            if not waiter.granted.cancelled():
                waiter.granted.set_result(None)
                return
        self._free += 1

    def _next(self, worker: object) -> _Waiter:
        """New work is left to a worker that has none of its own waiting, which spreads it."""
        if self._waiting[0].passes >= _MOST_PASSES:
            return self._waiting[0]
        chosen = min(self._waiting, key=lambda w: (w.home is not worker, w.home is not None))
        for overtaken in takewhile(lambda w: w is not chosen, self._waiting):
            overtaken.passes += 1
        return chosen
