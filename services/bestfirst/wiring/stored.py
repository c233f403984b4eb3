"""A local prover that takes its jobs from a store, and keeps their results there."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.search.context import Services
from bestfirst.search.jobs.runner import run_queue
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier
from bestfirst.wiring.local import open_local


@dataclass(frozen=True)
class StoredProver:
    store: JobStore
    verifier: LeanVerifier
    services: Services
    runner: asyncio.Task[None]


@asynccontextmanager
async def open_stored(
    settings: Settings, environments: Environments
) -> AsyncIterator[StoredProver]:
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        database = stack.enter_context(closing(Database(settings)))
        database.migrate()
        store = JobStore(database, settings)
        services, verifier = await enter(open_local(settings, environments, Registry(database)))
        jobs = run_queue(settings, store.claims, services)
        yield StoredProver(store, verifier, services, await enter(background(jobs)))
