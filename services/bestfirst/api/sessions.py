"""`/sessions`: tactics one batch at a time."""

from fastapi import APIRouter, Request

from bestfirst.api.session_store import SessionStore
from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.sessions import (
    LemmaRequest,
    Lemmas,
    RunReply,
    RunRequest,
    RunResult,
    Session,
    SessionHole,
    SessionRequest,
)
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State, Verifier
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.http import while_connected

_LEMMAS_OF_A_KIND = 8


def session_routes(sessions: SessionStore, verifier: Verifier) -> APIRouter:
    router = APIRouter(prefix="/sessions", tags=["sessions"])

    @router.post("")
    async def open_session(body: SessionRequest, request: Request) -> Session:
        """Open the holes of a source."""
        source = Source(body.source, body.environment, owner=owner_of(request))
        opened = await while_connected(request, verifier.open(source, body.only))
        if opened.problem:
            raise BadRequestError(opened.problem)
        holes = [
            SessionHole(state=index, goal=goal, name=hole.name, line=hole.line)
            for hole in opened.holes
            if hole.selected
            for index, goal in hole.goals.items()
        ]
        roots = [State(source, index) for hole in opened.holes for index in hole.goals]
        return Session(id=await sessions.create(source.owner, roots), holes=holes)

    @router.post("/{session_id}/run")
    async def run_tactics(session_id: str, body: RunRequest, request: Request) -> RunReply:
        """Try each tactic on the same state."""
        owner = owner_of(request)
        state = await sessions.state(owner, session_id, body.state)
        options = RunOptions(split=False, errors=body.errors)
        steps = await while_connected(request, verifier.run(state, body.tactics, options))
        reached = [state.after(step.tactic, None) for step in steps if step.goals]
        number = await sessions.extend(owner, session_id, reached) if reached else 0
        results = []
        for tactic, step in zip(body.tactics, steps, strict=True):
            result = RunResult(
                outcome="error" if step.outcome is Outcome.CRASH else step.outcome.value,
                tactic=step.tactic if step.tactic != tactic else None,
                error=step.error if body.errors else None,
            )
            if step.goals:
                result.state, result.goal = number, step.goals[0]
                number += 1
            results.append(result)
        return RunReply(results=results)

    @router.post("/{session_id}/lemmas")
    async def find_lemmas(session_id: str, body: LemmaRequest, request: Request) -> Lemmas:
        """The theorems that fit a state, or those with a name `like` this one."""
        state = await sessions.state(owner_of(request), session_id, body.state)
        return Lemmas(lemmas=await while_connected(request, _lemmas(verifier, state, body.like)))

    @router.delete("/{session_id}", status_code=204)
    async def close_session(session_id: str, request: Request) -> None:
        await sessions.delete(owner_of(request), session_id)

    return router


async def _lemmas(verifier: Verifier, state: State, like: str | None) -> list[str]:
    if like:
        return [each.statement for each in await questions.similar_names(verifier, state, like)]
    found = await questions.premises(verifier, state)
    chosen = (*found.steps[:_LEMMAS_OF_A_KIND], *found.related[:_LEMMAS_OF_A_KIND])
    return (await questions.background(verifier, state, [each.name for each in chosen])).lemmas
