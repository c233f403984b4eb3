"""All the services in one process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from fastapi import FastAPI

from bestfirst.api.app import open_api
from bestfirst.api.session_store import MemorySessions
from bestfirst.cli.local import open_local
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import Verifier
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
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
        yield Prover(store, verifier, policy, await enter(background(jobs)))


@asynccontextmanager
async def embedded(
    settings: Settings, environments: Environments, *, preload: bool = True
) -> AsyncIterator[FastAPI]:
    def not_ready() -> str | None:
        if prover.runner.done():
            return "The job runner has stopped."
        return loading.result() if loading.done() else "Lean is loading."

    async with (
        open_prover(settings, environments) as prover,
        background(prover.verifier.preload() if preload else asyncio.sleep(0)) as loading,
        open_api(
            settings, prover.store, prover.verifier, MemorySessions(settings), not_ready
        ) as app,
    ):
        add_editor_routes(app, settings, prover.policy, prover.verifier)
        yield app


def add_editor_routes(app: FastAPI, settings: Settings, policy: Policy, verifier: Verifier) -> None:
    prove = partial(quick_proof, verifier, policy)
    app.include_router(editor_routes(Suggester(settings, policy, verifier, prove)))
