"""The wiring of each HTTP service that runs as a process of its own."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing

from fastapi import FastAPI

from bestfirst.api.app import open_api
from bestfirst.core.contracts.errors import SetupError, UnavailableError
from bestfirst.core.contracts.verifier import Verifier
from bestfirst.core.remote.cluster import Cluster
from bestfirst.core.remote.planner import planner_routes
from bestfirst.core.remote.policy import policy_routes
from bestfirst.core.remote.serving import internal_app
from bestfirst.core.remote.verifier import CHECKS, Operation, verifier_routes
from bestfirst.core.runtime.access import api_credentials, service_credentials
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.planner.builtin import BuiltinPlanner
from bestfirst.planner.factory import open_planners
from bestfirst.search.context import Services
from bestfirst.tactic.editors.routes import editor_routes
from bestfirst.tactic.editors.suggest import Suggester
from bestfirst.tactic.factory import open_policy
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.isolated import IsolatedChecker
from bestfirst.verifier.service import LeanVerifier
from bestfirst.wiring.embedded import add_editor_routes

log = logging.getLogger(__name__)


@asynccontextmanager
async def api(settings: Settings) -> AsyncIterator[FastAPI]:
    from bestfirst.api.redis_sessions import RedisSessions
    from bestfirst.core.remote.tickets import Tickets

    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = stack.enter_context(closing(Database(settings)))
        database.migrate()
        store, tickets = JobStore(database, settings), Tickets(settings)
        stack.callback(tickets.close)
        cluster = await enter(aclosing(Cluster(settings)))
        sessions = await enter(aclosing(RedisSessions(settings)))
        connecting = await enter(background(_connect(cluster)))
        await enter(background(tickets.dispatch(store)))

        def not_ready() -> str | None:
            """Once ready, it stays so: jobs can be accepted while the other services are away."""
            return None if connecting.done() else "The other services have not answered yet."

        app = await enter(open_api(settings, store, cluster.verifier, sessions, not_ready))
        add_editor_routes(
            app, settings, Services(cluster.verifier, cluster.policy, [BuiltinPlanner()])
        )
        yield app


async def _connect(cluster: Cluster) -> None:
    while True:
        try:
            return await cluster.connect()
        except UnavailableError as error:
            log.warning("%s", error)
            await asyncio.sleep(1)


@asynccontextmanager
async def tactic(settings: Settings) -> AsyncIterator[FastAPI]:
    registry = Registry(Database(settings)) if settings.database_url else None
    async with open_policy(settings, registry) as policy:
        app = internal_app(settings, {**api_credentials(settings), **service_credentials(settings)})
        app.include_router(policy_routes(policy))
        app.include_router(editor_routes(Suggester(settings, policy)))
        yield app


@asynccontextmanager
async def planner(settings: Settings) -> AsyncIterator[FastAPI]:
    async with open_planners(settings) as planners:
        app = internal_app(settings, service_credentials(settings))
        app.include_router(planner_routes(planners))
        yield app


@asynccontextmanager
async def verifier(settings: Settings, environments: Environments) -> AsyncIterator[FastAPI]:
    lean = LeanVerifier(settings, environments)
    unconfined = settings.sandbox == "container" and not environments.default.sandbox.bwrap

    @asynccontextmanager
    async def lend(operation: Operation, _owner: str) -> AsyncIterator[Verifier]:
        if unconfined and operation in CHECKS:
            raise SetupError(
                "Without a sandbox, final checks need their own pods (checker_service)."
            )
        yield lean

    def not_ready() -> str | None:
        return loading.result() if loading.done() else "Lean is loading."

    async with AsyncExitStack() as stack:
        stack.push_async_callback(lean.close)
        loading = await stack.enter_async_context(background(lean.preload()))
        app = internal_app(settings, service_credentials(settings), not_ready)
        app.state.environments = lean.states
        app.include_router(verifier_routes(lend))
        yield app


@asynccontextmanager
async def checker(settings: Settings, environments: Environments) -> AsyncIterator[FastAPI]:
    app = internal_app(settings, service_credentials(settings))
    app.include_router(verifier_routes(IsolatedChecker(settings, environments).lend))
    yield app
