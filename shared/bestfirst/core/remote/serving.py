"""The serving side of a call between our services."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from bestfirst.core.gate import Credentials
from bestfirst.core.http import base_app
from bestfirst.core.settings import Settings
from bestfirst.core.tasks import background

_BODY_FACTOR = 8  # a call holds a user's whole text, with proofs, goals or an outline
_CALLER_LEFT = 499


def internal_app(
    settings: Settings, credentials: Credentials, not_ready: Callable[[], str | None] = lambda: None
) -> FastAPI:
    roomy = settings.model_copy(update={"max_body_bytes": settings.max_body_bytes * _BODY_FACTOR})
    return base_app(roomy, credentials, not_ready)


async def answer(request: Request, work: Coroutine[Any, Any, object]) -> Response:
    """A caller that hangs up cancels the work, as it would in one process."""
    async with background(work) as task, background(_hang_up(request)) as left:
        await asyncio.wait([task, left], return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            return Response(status_code=_CALLER_LEFT)
        return Response(to_json(task.result()), media_type="application/json")


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
