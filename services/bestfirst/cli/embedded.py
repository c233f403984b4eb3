"""All the services in one process."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from fastapi import FastAPI

from bestfirst.api.app import create_app
from bestfirst.cli.caches import open_cache
from bestfirst.core.errors import BestfirstError
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.verifier import Source, Verifier
from bestfirst.planner.factory import open_planners
from bestfirst.search.job import Services
from bestfirst.search.quick import quick_proof
from bestfirst.search.runner import run_queue
from bestfirst.tactic.editors.routes import editor_routes
from bestfirst.tactic.editors.suggest import Suggester
from bestfirst.tactic.factory import open_policy
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.service import LeanVerifier

log = logging.getLogger(__name__)


@asynccontextmanager
async def embedded(
    settings: Settings, environments: Environments, *, preload: bool = True
) -> AsyncIterator[FastAPI]:
    database = Database(settings.data_dir / "bestfirst.sqlite")
    database.migrate()
    store, verifier = JobStore(database, settings), LeanVerifier(settings, environments)
    async with AsyncExitStack() as stack:
        stack.callback(database.engine.dispose)
        stack.push_async_callback(verifier.close)
        policy = await stack.enter_async_context(open_policy(settings))
        loading = asyncio.create_task(_load(verifier) if preload else asyncio.sleep(0))
        planners = await stack.enter_async_context(open_planners(settings))
        cache = await stack.enter_async_context(open_cache(settings))
        services = Services(settings, store, verifier, policy, planners, cache)
        runner = asyncio.create_task(run_queue(services))
        for task in (loading, runner):
            stack.push_async_callback(_stop, task)

        def not_ready() -> str | None:
            if runner.done():
                return "The job runner has stopped."
            return loading.result() if loading.done() else "Lean is loading."

        app = create_app(settings, store, verifier, not_ready)
        prove = partial(quick_proof, verifier, policy)
        app.include_router(editor_routes(Suggester(settings, policy, verifier, prove)))
        yield app


async def _load(verifier: Verifier) -> str | None:
    """Import the default header ahead of the first request. Returns what is wrong, if anything."""
    source = Source("example : True := sorry")
    try:
        problem = (await verifier.open(source)).problem
        await verifier.warm_up(source)
    except BestfirstError as error:
        problem = str(error)
    if problem:
        log.error("Lean does not load: %s", problem)
    return problem


async def _stop(task: asyncio.Task[object]) -> None:
    task.cancel()
    await asyncio.wait([task])
