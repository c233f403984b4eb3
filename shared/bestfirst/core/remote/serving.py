"""The serving side of a call between our services."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import FastAPI, Request, Response
from pydantic_core import to_json

from bestfirst.core.runtime import meter
from bestfirst.core.runtime.access import Credentials
from bestfirst.core.runtime.http import base_app, while_connected
from bestfirst.core.settings import Settings

_BODY_FACTOR = 8  # a call holds a user's whole text, with proofs, goals or an outline


def internal_app(
    settings: Settings, credentials: Credentials, not_ready: Callable[[], str | None] = lambda: None
) -> FastAPI:
    roomy = settings.model_copy(update={"max_body_bytes": settings.max_body_bytes * _BODY_FACTOR})
    return base_app(roomy, credentials, not_ready)


async def answer(request: Request, work: Coroutine[Any, Any, object]) -> Response:
    spent: dict[str, float] = {}
    with meter.metering(spent):
        reply = await while_connected(request, work)
    headers = {meter.HEADER: to_json(spent).decode()}
    return Response(to_json(reply), headers=headers, media_type="application/json")
