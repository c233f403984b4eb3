"""Who gets a core next.

API keys take turns. One key's work goes in order of arrival, unless a short wait saves a replay.
"""

import asyncio
from collections import deque
from dataclasses import dataclass
from itertools import count, takewhile

_MOST_PASSES = 4  # times that a waiter may be overtaken


@dataclass(eq=False)
class _Waiter:
    granted: asyncio.Future[None]
    home: object
    owner: str
    passes: int = 0


class CoreQueue:
    """A semaphore. No core is left idle while anyone waits."""

    def __init__(self, cores: int) -> None:
        self._free = cores
        self._clock = count()
        self._served_at: dict[str, int] = {}
        self._waiting: deque[_Waiter] = deque()

    async def acquire(self, home: object = None, owner: str = "") -> None:
        """`home` is the busy worker whose turn the caller would rather take over."""
        if self._free:
            self._free -= 1
            self._served_at[owner] = next(self._clock)
            return
        waiter = _Waiter(asyncio.get_running_loop().create_future(), home, owner)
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
        while self._waiting:
            self._waiting.remove(waiter := self._next(worker))
            if not waiter.granted.cancelled():
                waiter.granted.set_result(None)
                self._served_at[waiter.owner] = next(self._clock)
                return
        self._free += 1

    def _next(self, worker: object) -> _Waiter:
        """New work is left to a worker that has none of its own waiting, which spreads it."""
        owner = min(self._waiting, key=lambda w: self._served_at.get(w.owner, -1)).owner
        line = [waiter for waiter in self._waiting if waiter.owner == owner]
        if line[0].passes >= _MOST_PASSES:
            return line[0]
        chosen = min(line, key=lambda w: (w.home is not worker, w.home is not None))
        for overtaken in takewhile(lambda w: w is not chosen, line):
            overtaken.passes += 1
        return chosen
