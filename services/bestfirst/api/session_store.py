"""Where sessions are kept. A session holds recipes, never a Lean process."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Protocol

from bestfirst.core.contracts.errors import NotFoundError, OverLimitError
from bestfirst.core.contracts.verifier import State
from bestfirst.core.settings import Settings

NO_SESSION = "There is no such session; idle ones end (session_idle_seconds)."
NO_STATE = "The session has no such state."


class SessionStore(Protocol):
    async def create(self, owner: str, roots: list[State]) -> str: ...

    async def state(self, owner: str, session_id: str, number: int) -> State:
        """For a session that has room for more."""

    async def extend(self, owner: str, session_id: str, states: list[State]) -> int:
        """Returns the number of the first."""

    async def delete(self, owner: str, session_id: str) -> None: ...


def require_room(settings: Settings, sessions: int = 0, states: int = 0) -> None:
    if sessions >= settings.max_sessions:
        raise OverLimitError(f"{sessions} sessions are open (max_sessions). Delete one.")
    if states >= settings.session_states:
        raise OverLimitError(f"The session has {states} states (session_states).")


@dataclass
class _Open:
    states: list[State]
    used_at: float = field(default_factory=time.monotonic)


class MemorySessions:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sessions: dict[tuple[str, str], _Open] = {}

    async def create(self, owner: str, roots: list[State]) -> str:
        self._sessions = {key: each for key, each in self._sessions.items() if self._live(each)}
        require_room(self._settings, sessions=sum(key[0] == owner for key in self._sessions))
        session_id = uuid.uuid4().hex
        self._sessions[owner, session_id] = _Open(roots)
        return session_id

    async def state(self, owner: str, session_id: str, number: int) -> State:
        states = self._find(owner, session_id)
        if not 0 <= number < len(states):
            raise NotFoundError(NO_STATE)
        require_room(self._settings, states=len(states))
        return states[number]

    async def extend(self, owner: str, session_id: str, states: list[State]) -> int:
        known = self._find(owner, session_id)
        known += states
        return len(known) - len(states)

    async def delete(self, owner: str, session_id: str) -> None:
        self._find(owner, session_id)
        del self._sessions[owner, session_id]

    def _live(self, session: _Open) -> bool:
        return time.monotonic() - session.used_at <= self._settings.session_idle_seconds

    def _find(self, owner: str, session_id: str) -> list[State]:
        session = self._sessions.get((owner, session_id))
        if session is None or not self._live(session):
            raise NotFoundError(NO_SESSION)
        session.used_at = time.monotonic()
        return session.states
