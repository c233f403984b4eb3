"""All the services behind one HTTP application."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI

from bestfirst.api.app import open_api
from bestfirst.api.goals import goal_routes
from bestfirst.api.session_store import MemorySessions
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.search.at_cursor import prove_at_cursor
from bestfirst.search.context import Services
from bestfirst.search.quick import quick_proof
from bestfirst.tactic.editors.routes import editor_routes
from bestfirst.tactic.editors.suggest import Suggester
from bestfirst.verifier.environments.registry import Environments
from bestfirst.wiring.stored import open_stored


@asynccontextmanager
async def embedded(
    settings: Settings, environments: Environments, *, preload: bool = True
) -> AsyncIterator[FastAPI]:
    def not_ready() -> str | None:
        if prover.runner.done():
            return "The job runner has stopped."
        return loading.result() if loading.done() else "Lean is loading."

    sessions = MemorySessions(settings)
    async with (
        open_stored(settings, environments) as prover,
        background(prover.verifier.preload() if preload else asyncio.sleep(0)) as loading,
        open_api(settings, prover.store, prover.verifier, sessions, not_ready) as app,
    ):
        app.state.environments, app.state.store = prover.verifier.states, prover.store
        add_editor_routes(app, settings, prover.services)
        yield app


def add_editor_routes(app: FastAPI, settings: Settings, services: Services) -> None:
    policy, verifier = services.policy, services.verifier
    prove = partial(quick_proof, services)
    app.include_router(editor_routes(Suggester(settings, policy, verifier, prove)))
    at_cursor = partial(prove_at_cursor, settings, services)
    app.include_router(goal_routes(at_cursor, settings.max_running_jobs))
