"""The API of Kimina Lean Server. It reports Lean's messages, and is no check of a proof."""

import asyncio
import time
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from bestfirst.core.contracts.errors import BestfirstError
from bestfirst.core.contracts.verifier import Opened, Source, Verifier
from bestfirst.core.contracts.wire import Text
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.http import while_connected
from bestfirst.core.runtime.tasks import each_of

_MOST_SNIPPETS = 1024


class _Snippet(BaseModel):
    id: Text
    code: Text


class _Check(BaseModel):
    snippets: list[_Snippet] = Field(min_length=1, max_length=_MOST_SNIPPETS)
    timeout: float = Field(30, ge=0, le=3600, description="For each snippet. 0 sets none.")
    infotree: None = Field(None, description="Not offered.")


def kimina_routes(verifier: Verifier, at_once: int) -> APIRouter:
    router = APIRouter(prefix="/kimina", tags=["kimina"])

    @router.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @router.post("/api/check")
    async def check(body: _Check, request: Request) -> dict[str, Any]:
        """Lean's messages and `sorry`s for each snippet. `/verify` is the strict check."""

        async def one(snippet: _Snippet) -> dict[str, Any]:
            start, source = time.monotonic(), Source(snippet.code, owner=owner_of(request))
            try:
                async with asyncio.timeout(body.timeout or None):
                    outcome: dict[str, Any] = {"response": _response(await verifier.open(source))}
            except TimeoutError:
                outcome = {"error": f"Lean timed out after {body.timeout:g} seconds."}
            except BestfirstError as error:
                outcome = {"error": str(error)}
            return {"id": snippet.id, "time": round(time.monotonic() - start, 3), **outcome}

        return {"results": await while_connected(request, each_of(one, body.snippets, at_once))}

    return router


def _response(opened: Opened) -> dict[str, Any]:
    """Clients take a reply with no error and no `sorries` for a proof, so an `admit` is listed."""
    messages = [
        {"severity": each.severity, "data": each.message}
        | _span(each.line, each.column, each.end_line, each.end_column)
        for each in [*opened.diagnostics, *opened.excused]
    ]
    sorries = [
        {"goal": goal} | _span(hole.line, hole.column, hole.end_line, hole.end_column)
        for hole in opened.holes
        for goal in hole.goals.values()
    ]
    unlisted = [each for each in opened.excused if each.severity == "warning" and not sorries]
    sorries += [{"goal": ""} | _span(e.line, e.column, e.line, e.column) for e in unlisted]
    return {"env": 0, "messages": messages, "sorries": sorries}


def _span(line: int, column: int, end_line: int | None, end_column: int | None) -> dict[str, Any]:
    end = None if end_line is None else {"line": end_line, "column": end_column}
    return {"pos": {"line": line, "column": column}, "endPos": end}
