"""The subgoal cache. What it holds is only a candidate, and losing it costs only time.

A goal is pending (absent), proving (somebody holds a lease that expires) or proven:
pending -> proving -> proven, or back to pending when the lease is given up or runs out.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class GoalStatus(StrEnum):
    PENDING = "pending"
    PROVING = "proving"
    PROVEN = "proven"


@dataclass(frozen=True)
class Entry:
    status: GoalStatus
    proof: str | None = None


class SubgoalCache(Protocol):
    async def look(self, key: str) -> Entry: ...

    async def lease(self, key: str, holder: str, seconds: float) -> bool:
        """Take the lease, or extend one's own. False if another has it."""

    async def release(self, key: str, holder: str) -> None: ...

    async def publish(self, key: str, proof: str, seconds: float | None = None) -> None: ...
