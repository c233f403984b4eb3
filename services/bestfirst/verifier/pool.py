"""Warm Lean processes, kept by what they have imported, with one running on each core."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Hashable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.settings import Settings
from bestfirst.verifier.core_queue import CoreQueue
from bestfirst.verifier.environment import Environment, Program
from bestfirst.verifier.process import (
    CrashError,
    KilledError,
    LeanProcess,
    OverdueError,
    RefusedError,
)

_SPARE_HEADERS = 2


class ImportFailedError(Exception):
    """The header names something that the environment does not have."""


@dataclass(frozen=True)
class Imports:
    environment: Environment
    header: str
    program: Program = "worker"
    owner: str = ""
    theorem: Theorem | None = None  # a LeanDojo process serves only one


@dataclass(eq=False)
class Worker:
    imports: Imports
    process: LeanProcess
    # Hashes of the files and states that it has. A wrong guess costs a replay.
    holds: LRUCache[int, None]

    def remember(self, key: Hashable) -> None:
        self.holds[hash(key)] = None


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cores = CoreQueue(settings.workers)
        # Editors have turns of their own, on top of these, so that they never queue behind jobs.
        self._urgent_cores = CoreQueue(max(1, settings.workers // 2))
        self._idle: list[Worker] = []  # the one used longest ago comes first
        self._leased: set[Worker] = set()
        self._spares: dict[Imports, asyncio.Task[Worker]] = {}
        self._processes: set[LeanProcess] = set()
        self._tasks: set[asyncio.Task[Any]] = set()

    @asynccontextmanager
    async def lease(
        self, imports: Imports, *wanted: Hashable, urgent: bool = False
    ) -> AsyncIterator[Worker]:
        """A shared process; by preference one that holds what is `wanted`, most wanted first."""
        cores = self._urgent_cores if urgent else self._cores
        await cores.acquire(self._home(wanted[0]) if wanted else None, imports.owner)
        self._idle = [worker for worker in self._idle if worker.process.alive]
        fitting = [worker for worker in reversed(self._idle) if worker.imports == imports]
        if fitting:
            worker = max(fitting, key=lambda worker: [hash(k) in worker.holds for k in wanted])
            self._idle.remove(worker)
        else:
            # Imports can take a minute: they go on for the next caller if this one is cancelled.
            starting = self._own(self._start(imports))
            try:
                worker = await asyncio.shield(starting)
            except BaseException:
                self._own(self._adopt(starting, cores))
                raise
        self._leased.add(worker)
        try:
            yield worker
        finally:
            self._leased.remove(worker)
            if worker.process.busy:
                self._own(self._settle(worker, cores))
            else:
                self._shelve(worker)
                cores.release(worker)

    @asynccontextmanager
    async def fresh(self, imports: Imports) -> AsyncIterator[LeanProcess]:
        """A process that has run nothing but its imports, and that nobody uses afterwards."""
        await self._cores.acquire(owner=imports.owner)
        try:
            spare = self._spares.pop(imports, None)
            worker = await spare if spare else None
            if worker is None or not worker.process.alive:
                worker = await self._start(imports)
            try:
                yield worker.process
            finally:
                worker.process.kill()
                self.start_spare(imports)
        finally:
            self._cores.release()

    def start_spare(self, imports: Imports) -> None:
        if imports not in self._spares:
            self._spares[imports] = self._own(self._start(imports))
        if len(self._spares) > _SPARE_HEADERS:
            self._own(self._discard(self._spares.pop(next(iter(self._spares)))))

    def retire(self, environment: Environment) -> None:
        """Its busy workers are never leased again, and go when newer ones need their places."""
        for worker in self._idle:
            if worker.imports.environment == environment:
                worker.process.kill()
        for imports in [each for each in self._spares if each.environment == environment]:
            self._own(self._discard(self._spares.pop(imports)))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(*(process.close() for process in self._processes))

    async def start_bare(self, environment: Environment, program: Program) -> LeanProcess:
        """A process that has imported nothing. The pool ends it on closing."""
        process = await LeanProcess.start(environment, program, self._settings.worker_memory_mb)
        self._processes = {known for known in self._processes if known.alive} | {process}
        return process

    async def _start(self, imports: Imports) -> Worker:
        environment, seconds = imports.environment, self._settings.load_seconds
        request: dict[str, Any] = {
            "op": "load",
            "header": imports.header,
            "module": environment.module,
            "options": environment.options,
            "dynlibs": [str(path) for path in environment.dynlibs],
            "plugins": [str(path) for path in environment.plugins],
            "states": self._settings.worker_states,
        }
        if imports.theorem:
            request |= {"traced": str(environment.traced), **imports.theorem.model_dump()}
        process = await self.start_bare(environment, imports.program)
        try:
            await process.call(request, seconds)
        except BaseException as error:
            process.kill()
            if isinstance(error, RefusedError):
                raise ImportFailedError(str(error)) from None
            if isinstance(error, OverdueError):
                message = f"The imports took more than {seconds:g} s (load_seconds)."
                raise UnavailableError(message) from None
            if isinstance(error, CrashError):  # it has seen nothing of the input but its imports
                raise KilledError(f"{error} It was loading the imports.") from None
            raise
        return Worker(imports, process, LRUCache(2 * self._settings.worker_states))

    def _home(self, key: Hashable) -> Worker | None:
        """The busy worker that holds it, unless an idle one does."""
        known = hash(key)
        if any(known in worker.holds for worker in self._idle):
            return None
        return next((worker for worker in self._leased if known in worker.holds), None)

    def _shelve(self, worker: Worker) -> None:
        self._idle.append(worker)
        if len(self._idle) > 2 * self._settings.workers + 2:
            self._idle.pop(0).process.kill()

    async def _settle(self, worker: Worker, cores: CoreQueue) -> None:
        await worker.process.settle()
        self._shelve(worker)
        cores.release(worker)

    async def _adopt(self, starting: asyncio.Task[Worker], cores: CoreQueue) -> None:
        with suppress(ImportFailedError, UnavailableError):
            self._shelve(await starting)
        cores.release()

    async def _discard(self, spare: asyncio.Task[Worker]) -> None:
        (await spare).process.kill()

    def _own(self, work: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        def forget(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()  # whoever needs a process that failed to start will meet it again

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(forget)
        return task
