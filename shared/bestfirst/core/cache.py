"""The subgoal cache. What it holds is only a candidate, and losing it costs only time.

A goal is pending (absent), proving (somebody holds a lease that expires) or proven:
pending -> proving -> proven, or back to pending when the lease is given up or runs out.
"""

import time
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

_MOST_ENTRIES = 20_000


class Standing(StrEnum):
    PENDING = "pending"
    PROVING = "proving"
    PROVEN = "proven"


@dataclass(frozen=True)
class Entry:
    standing: Standing
    proof: str | None = None


class SubgoalCache(Protocol):
    async def look(self, key: str) -> Entry: ...

    async def lease(self, key: str, holder: str, seconds: float) -> bool:
        """Take the lease, or extend one's own. False if another has it."""

    async def release(self, key: str, holder: str) -> None: ...

    async def publish(self, key: str, proof: str, seconds: float | None = None) -> None: ...


class MemoryCache:
    def __init__(self, keep_seconds: float) -> None:
        self._keep_seconds = keep_seconds
        self._values: dict[tuple[Standing, str], tuple[str, float]] = {}

    async def look(self, key: str) -> Entry:
        if proof := self._get(Standing.PROVEN, key):
            return Entry(Standing.PROVEN, proof)
        return Entry(Standing.PROVING if self._get(Standing.PROVING, key) else Standing.PENDING)

    async def lease(self, key: str, holder: str, seconds: float) -> bool:
        if free := self._get(Standing.PROVING, key) in (None, holder):
            self._set(Standing.PROVING, key, holder, seconds)
        return free

    async def release(self, key: str, holder: str) -> None:
        if self._get(Standing.PROVING, key) == holder:
            del self._values[Standing.PROVING, key]

    async def publish(self, key: str, proof: str, seconds: float | None = None) -> None:
        self._set(Standing.PROVEN, key, proof, seconds or self._keep_seconds)

    def _get(self, kind: Standing, key: str) -> str | None:
        value, until = self._values.get((kind, key), (None, 0))
        return value if time.monotonic() < until else None

    def _set(self, kind: Standing, key: str, value: str, seconds: float) -> None:
        self._values.pop((kind, key), None)
        self._values[kind, key] = value, time.monotonic() + seconds
        if len(self._values) > _MOST_ENTRIES:
            del self._values[next(iter(self._values))]
