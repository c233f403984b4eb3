"""Sessions in Redis, so that any API replica can serve them.

A session is one list: its source, and then each state's goal and path.
"""

import time
import uuid
from typing import Any

from pydantic import TypeAdapter
from redis.exceptions import RedisError

from bestfirst.api.session_store import NO_SESSION, NO_STATE, require_room
from bestfirst.core.contracts.errors import NotFoundError, UnavailableError
from bestfirst.core.contracts.verifier import Source, State
from bestfirst.core.remote.redis_cache import connect
from bestfirst.core.settings import Settings

_SOURCE = TypeAdapter(Source)
_PLACE = TypeAdapter(tuple[int, tuple[tuple[str, int | None], ...]])
_Command = tuple[str | bytes | float, ...]


class RedisSessions:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self._settings = settings
        self._redis = connect(settings.redis_url.get_secret_value())

    async def aclose(self) -> None:
        await self._redis.aclose()

    async def create(self, owner: str, roots: list[State]) -> str:
        (count,) = await self._call(("ZCOUNT", _index(owner), time.time(), "+inf"))
        require_room(self._settings, sessions=count)
        session_id = uuid.uuid4().hex
        values = [_SOURCE.dump_json(roots[0].source), *map(_place, roots)] if roots else [b""]
        await self._call(
            ("RPUSH", _key(owner, session_id), *values),
            ("ZREMRANGEBYSCORE", _index(owner), 0, time.time()),
            *self._touch(owner, session_id, "GT"),
        )
        return session_id

    async def state(self, owner: str, session_id: str, number: int) -> State:
        key = _key(owner, session_id)
        at = min(max(number, 0), self._settings.session_states) + 1
        reads = ("LLEN", key), ("LINDEX", key, 0), ("LINDEX", key, at)
        length, source, place, *_ = await self._call(*reads, *self._touch(owner, session_id, "XX"))
        if not length:
            raise NotFoundError(NO_SESSION)
        if not 0 <= number < length - 1:
            raise NotFoundError(NO_STATE)
        require_room(self._settings, states=length - 1)
        return State(_SOURCE.validate_json(source), *_PLACE.validate_json(place))

    async def extend(self, owner: str, session_id: str, states: list[State]) -> int:
        (length,) = await self._call(("RPUSHX", _key(owner, session_id), *map(_place, states)))
        if not length:
            raise NotFoundError(NO_SESSION)
        return int(length) - 1 - len(states)

    async def delete(self, owner: str, session_id: str) -> None:
        commands = ("DEL", _key(owner, session_id)), ("ZREM", _index(owner), session_id)
        if not (await self._call(*commands))[0]:
            raise NotFoundError(NO_SESSION)

    def _touch(self, owner: str, session_id: str, mode: str) -> list[_Command]:
        seconds = self._settings.session_idle_seconds
        return [
            ("ZADD", _index(owner), mode, time.time() + seconds, session_id),
            ("PEXPIRE", _index(owner), round(seconds * 1000)),
            ("PEXPIRE", _key(owner, session_id), round(seconds * 1000)),
        ]

    async def _call(self, *commands: _Command) -> list[Any]:
        try:
            async with self._redis.pipeline() as pipeline:
                for command in commands:
                    pipeline.execute_command(*command)
                return await pipeline.execute()
        except RedisError as error:
            raise UnavailableError(f"The sessions' Redis failed: {error}") from None


def _place(state: State) -> bytes:
    return _PLACE.dump_json((state.goal, state.path))


def _index(owner: str) -> str:
    return f"bestfirst:sessions:{owner}"


def _key(owner: str, session_id: str) -> str:
    return f"bestfirst:session:{owner}:{session_id}"
