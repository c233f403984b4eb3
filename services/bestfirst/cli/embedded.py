"""All the services in one process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from fastapi import FastAPI

from bestfirst.api.app import open_api
from bestfirst.api.goals import goal_routes
from bestfirst.api.session_store import MemorySessions
from bestfirst.cli.local import open_local
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.search.at_cursor import prove_at_cursor
from bestfirst.search.context import Context
from bestfirst.search.jobs.runner import run_queue
from bestfirst.search.quick import quick_proof
from bestfirst.tactic.editors.routes import editor_routes
from bestfirst.tactic.editors.suggest import Suggester
from bestfirst.tactic.factory import open_policy
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.service import LeanVerifier


@dataclass(frozen=True)
class Prover:
    store: JobStore
    verifier: LeanVerifier
    policy: Policy
    context: Context
    runner: asyncio.Task[None]


@asynccontextmanager
async def open_prover(settings: Settings, environments: Environments) -> AsyncIterator[Prover]:
    """It works through the store's jobs."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = stack.enter_context(closing(Database(settings)))
        database.migrate()
        store = JobStore(database, settings)
        policy = await enter(open_policy(settings, Registry(database)))
        context, verifier = await enter(open_local(settings, environments, policy))
        jobs = run_queue(settings, store.claims, context)
        yield Prover(store, verifier, policy, context, await enter(background(jobs)))


@asynccontextmanager
async def embedded(
    settings: Settings, environments: Environments, *, preload: bool = True, agents: bool = True
) -> AsyncIterator[FastAPI]:
    def not_ready() -> str | None:
        if prover.runner.done():
            return "The job runner has stopped."
        return loading.result() if loading.done() else "Lean is loading."

    async with (
        open_prover(settings, environments) as prover,
        background(prover.verifier.preload() if preload else asyncio.sleep(0)) as loading,
        open_api(
            settings,
            prover.store,
            prover.verifier,
            MemorySessions(settings),
            not_ready,
            agents=agents,
        ) as app,
    ):
        app.state.environments = prover.verifier.states
        add_editor_routes(app, settings, prover.context)
        yield app


def add_editor_routes(app: FastAPI, settings: Settings, context: Context) -> None:
    policy, verifier = context.policy, context.verifier
    prove = partial(quick_proof, verifier, policy)
    app.include_router(editor_routes(Suggester(settings, policy, verifier, prove)))
    at_cursor = partial(prove_at_cursor, settings, context)
    app.include_router(goal_routes(at_cursor, settings.max_running_jobs))
