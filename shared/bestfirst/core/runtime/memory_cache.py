"""The subgoal cache of a single process."""

from cachetools import TLRUCache

from bestfirst.core.contracts.cache import Entry, GoalStatus

_MOST_ENTRIES = 20_000


def _expiring() -> TLRUCache[str, tuple[str, float]]:
    """Each value is a text and the seconds for which it is kept."""
    return TLRUCache(_MOST_ENTRIES, lambda _key, value, now: now + value[1])


class MemoryCache:
    def __init__(self, keep_seconds: float) -> None:
        self._keep_seconds = keep_seconds
        self._proofs, self._leases = _expiring(), _expiring()

    async def look(self, key: str) -> Entry:
        if found := self._proofs.get(key):
            return Entry(GoalStatus.PROVEN, found[0])
        return Entry(GoalStatus.PROVING if key in self._leases else GoalStatus.PENDING)

    async def lease(self, key: str, holder: str, seconds: float) -> bool:
        if free := self._holder(key) in (None, holder):
            self._leases[key] = holder, seconds
        return free

    async def release(self, key: str, holder: str) -> None:
        if self._holder(key) == holder:
            self._leases.pop(key, None)

    async def publish(self, key: str, proof: str, seconds: float | None = None) -> None:
        self._proofs[key] = proof, seconds or self._keep_seconds

    def _holder(self, key: str) -> str | None:
        return found[0] if (found := self._leases.get(key)) else None
