"""The subgoal cache on Redis. Every key expires, and every failure is a miss."""

import logging
import time
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

from bestfirst.core.contracts.cache import Entry, GoalStatus
from bestfirst.core.runtime.tasks import cancellable

log = logging.getLogger(__name__)

_SOCKET_SECONDS = 1
_PAUSE_SECONDS = 5  # after a failure, so that a silent Redis does not delay every goal
_LEASE = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then return 0 end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def connect(url: str) -> Redis:
    return Redis.from_url(
        url,
        decode_responses=True,
        socket_timeout=_SOCKET_SECONDS,
        socket_connect_timeout=_SOCKET_SECONDS,
        retry=Retry(NoBackoff(), 1),  # a pooled connection may date from before a restart
    )


class RedisCache:
    def __init__(self, url: str, keep_seconds: float) -> None:
        self._redis = connect(url)
        self._keep_seconds = keep_seconds
        self._paused_until = 0.0

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def look(self, key: str) -> Entry:
        proof, holder = await self._call("MGET", _proof(key), _lease(key)) or (None, None)
        if proof:
            return Entry(GoalStatus.PROVEN, proof)
        return Entry(GoalStatus.PROVING if holder else GoalStatus.PENDING)

    async def lease(self, key: str, holder: str, seconds: float) -> bool:
        return bool(await self._call("EVAL", _LEASE, 1, _lease(key), holder, _ms(seconds)) != 0)

    async def release(self, key: str, holder: str) -> None:
        await self._call("EVAL", _RELEASE, 1, _lease(key), holder)

    async def publish(self, key: str, proof: str, seconds: float | None = None) -> None:
        await self._call("SET", _proof(key), proof, "PX", _ms(seconds or self._keep_seconds))

    async def _call(self, *command: str | int) -> Any:
        if time.monotonic() < self._paused_until:
            return None
        try:
            with cancellable():
                return await self._redis.execute_command(*command)  # type: ignore[no-untyped-call]
        except RedisError as error:
            log.warning("Going on without the subgoal cache: %s", error)
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            return None


def _proof(key: str) -> str:
    return f"bestfirst:proof:{key}"


def _lease(key: str) -> str:
    return f"bestfirst:lease:{key}"


def _ms(seconds: float) -> int:
    return max(1, round(seconds * 1000))
