"""`/mcp`. A tool calls the service's own routes, with its caller's key."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
from fastapi import FastAPI
from mcp.server.transport_security import TransportSecuritySettings

from bestfirst.apps.mcp.calls import CallContext, Files, Service
from bestfirst.apps.mcp.tools import Tools

_PASSED_ON = ("authorization", "x-api-key")
_ENVIRONMENT = "x-bestfirst-environment"


@dataclass
class _OwnRoutes:
    app: FastAPI
    files: Files | None = None

    async def service(self, context: CallContext, file: Path | None) -> Service:
        given = context.headers or {}
        headers = {name: given[name] for name in _PASSED_ON if name in given}
        transport = httpx.ASGITransport(self.app)
        http = httpx.AsyncClient(transport=transport, base_url="http://localhost", headers=headers)
        return Service(http, given.get(_ENVIRONMENT))


@asynccontextmanager
async def serving_agents(app: FastAPI) -> AsyncIterator[None]:
    """It keeps no sessions, so any replica can answer. The app itself checks hosts and keys."""
    server = Tools(_OwnRoutes(app)).server()
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    routes = server.streamable_http_app(stateless_http=True, transport_security=unchecked).routes
    app.router.routes.extend(routes)
    async with server.session_manager.run():
        yield
