"""`/sessions`: tactics one batch at a time. A session holds recipes, never a Lean process."""

import time
import uuid
from dataclasses import dataclass, field

from fastapi import APIRouter

from bestfirst.core.errors import BadRequestError, NotFoundError, OverLimitError
from bestfirst.core.sessions import (
    RunReply,
    RunRequest,
    RunResult,
    Session,
    SessionHole,
    SessionRequest,
)
from bestfirst.core.settings import Settings
from bestfirst.core.verifier import Outcome, RunOptions, Source, State, Verifier


@dataclass
class _Open:
    states: list[State]
    used_at: float = field(default_factory=time.monotonic)


def session_routes(settings: Settings, verifier: Verifier) -> APIRouter:
    router = APIRouter(prefix="/sessions", tags=["sessions"])
    sessions: dict[str, _Open] = {}

    def find(session_id: str) -> _Open:
        session = sessions.get(session_id)
        if session is None or time.monotonic() - session.used_at > settings.session_idle_seconds:
            raise NotFoundError("There is no such session; idle ones end (session_idle_seconds).")
        session.used_at = time.monotonic()
        return session

    @router.post("")
    async def open_session(request: SessionRequest) -> Session:
        """Open the holes of a source."""
        source = Source(request.source, request.environment)
        opened = await verifier.open(source)
        if opened.problem:
            raise BadRequestError(opened.problem)
        oldest = time.monotonic() - settings.session_idle_seconds
        for idle in [key for key, session in sessions.items() if session.used_at < oldest]:
            del sessions[idle]
        if len(sessions) >= settings.max_sessions:
            raise OverLimitError(f"{len(sessions)} sessions are open (max_sessions). Delete one.")
        holes = [
            SessionHole(state=index, goal=goal, name=hole.name, line=hole.line)
            for hole in opened.holes
            for index, goal in hole.goals.items()
        ]
        session = Session(id=uuid.uuid4().hex, holes=holes)
        sessions[session.id] = _Open([State(source, hole.state) for hole in holes])
        return session

    @router.post("/{session_id}/run")
    async def run_tactics(session_id: str, request: RunRequest) -> RunReply:
        """Try each tactic on the same state."""
        states = find(session_id).states
        if not 0 <= request.state < len(states):
            raise NotFoundError("The session has no such state.")
        if len(states) >= settings.session_states:
            raise OverLimitError(f"The session has {len(states)} states (session_states).")
        state, options = states[request.state], RunOptions(split=False, errors=request.errors)
        steps = await verifier.run(state, request.tactics, options)
        results = []
        for tactic, step in zip(request.tactics, steps, strict=True):
            result = RunResult(
                outcome="error" if step.outcome is Outcome.CRASH else step.outcome.value,
                tactic=step.tactic if step.tactic != tactic else None,
                error=step.error if request.errors else None,
            )
            if step.goals:
                result.state, result.goal = len(states), step.goals[0]
                states.append(state.after(step.tactic, None))
            results.append(result)
        return RunReply(results=results)

    @router.delete("/{session_id}", status_code=204)
    async def close_session(session_id: str) -> None:
        find(session_id)
        del sessions[session_id]

    return router
