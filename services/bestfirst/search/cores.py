"""Hands a job's cores to its strategies, over all of its holes.

The next free core goes to the share that has had the least Lean work for its weight. A strategy
that gets none is paused at its next request to Lean.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from bestfirst.core.contracts.verifier import Lean, Question, RunOptions, State, Step
from bestfirst.core.runtime import meter
from bestfirst.search.shares import Share, now

_CORES_FOR_A_SPARE = 3  # spare requests wait at Lean, so that it has work while Python does its own
_LEAST_CHARGE = 0.001
_EXPECTED_SECONDS = 0.02  # of a request that has just begun
_SET_UP = ("imports", "file")  # work that serves every strategy
_STEPS_TO_ASK_AGAIN = 3  # turns of the event loop

_has_core: ContextVar[bool] = ContextVar("has_core", default=False)


def with_spares(cores: int) -> int:
    return cores + cores // _CORES_FOR_A_SPARE


class Cores:
    def __init__(self, count: int) -> None:
        self.count = count
        self.busy_seconds = 0.0  # for which requests have held a core
        self._free = with_spares(count)
        self._waiting: dict[Share, deque[asyncio.Future[float]]] = {}
        self._starts: defaultdict[Share, list[float]] = defaultdict(list)  # of running requests

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        """Work that is no strategy's, such as polishing, does not wait."""
        if (share := Share.current()) is None or _has_core.get():
            yield
            return
        start, spent = await self._acquire(share), dict[str, float]()
        token = _has_core.set(True)
        try:
            with meter.metering_too(spent):
                yield
        finally:
            _has_core.reset(token)
            own = sum(seconds for kind, seconds in spent.items() if kind not in _SET_UP)
            share.charge(max(own, _LEAST_CHARGE))
            self._release(share, start)

    async def _acquire(self, share: Share) -> float:
        granted: asyncio.Future[float] = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(share, deque()).append(granted)
        self._hand_out()
        try:
            return await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self._release(share, granted.result())
            raise

    def _release(self, share: Share, start: float) -> None:
        """A strategy between two requests keeps its place, if it has had the least."""
        self._starts[share].remove(start)
        self._free += 1
        self.busy_seconds += now() - start
        others = () if share in self._waiting else self._waiting
        is_next = self._had(share) < min(map(self._had, others), default=0)
        self._hand_out(_STEPS_TO_ASK_AGAIN if is_next else 0)

    def _hand_out(self, delay: int = 0) -> None:
        if delay:
            asyncio.get_running_loop().call_soon(self._hand_out, delay - 1)
            return
        while self._free and self._waiting:
            share = min(self._waiting, key=self._had)
            granted = self._waiting[share].popleft()
            if not self._waiting[share]:
                del self._waiting[share]
            if not granted.cancelled():
                self._free -= 1
                self._starts[share].append(start := now())
                granted.set_result(start)

    def _had(self, share: Share) -> float:
        """Its Lean work for its weight. Requests under way count too."""
        running = 0.0
        if starts := self._starts.get(share):
            running = len(starts) * (now() + _EXPECTED_SECONDS) - sum(starts)
        return (share.spent + running) / share.weight


class ScheduledLean:
    """Sends each request to Lean in its strategy's turn."""

    def __init__(self, lean: Lean, cores: Cores) -> None:
        self._lean = lean
        self._cores = cores

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        async with self._cores.turn():
            return await self._lean.run(state, tactics, options)

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        async with self._cores.turn():
            return await self._lean.ask(state, question, arguments)
