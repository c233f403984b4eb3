"""The wiring of each service that runs as a process of its own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from bestfirst.core.http import base_app
from bestfirst.core.settings import Settings
from bestfirst.tactic.editors.routes import editor_routes
from bestfirst.tactic.editors.suggest import Suggester
from bestfirst.tactic.factory import open_policy


@asynccontextmanager
async def tactic(settings: Settings) -> AsyncIterator[FastAPI]:
    async with open_policy(settings) as policy:
        app = base_app(settings)
        app.include_router(editor_routes(Suggester(settings, policy)))
        yield app
