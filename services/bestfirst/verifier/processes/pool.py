"""Warm Lean processes, kept by what they have imported, with one running on each core."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Hashable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.verifier.processes.core_queue import CoreQueue
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.process import (
    CrashError,
    KilledError,
    LeanProcess,
    OneRun,
    OverdueError,
    RefusedError,
)
from bestfirst.verifier.processes.snapshots import Snapshots
from bestfirst.verifier.project.environment import Environment, Program

T = TypeVar("T")

_MOST_SPARES = 4
_KNOWN_FILES = 256
# For this long, requests queue for the one worker that has a file. Most easy goals take less.
_SPREAD_AFTER_SECONDS = 0.15


@dataclass(eq=False)
class Worker:
    imports: Imports
    process: LeanProcess
    # Hashes of the files and states that it has. A wrong guess costs a replay.
    holds: LRUCache[int, None]

    def remember(self, key: Hashable) -> None:
        self.holds[hash(key)] = None


@dataclass(frozen=True)
class File:
    """A file that a request needs, and how to open it in a worker."""

    key: str
    load: Callable[[Worker], Awaitable[object]]


class Pool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._cores = CoreQueue(settings.workers)
        # Editors have turns of their own, on top of these, so that they never queue behind jobs.
        self._urgent_cores = CoreQueue(max(1, settings.workers // 2))
        self._idle: list[Worker] = []  # the one used longest ago comes first
        self._leased: set[Worker] = set()
        self._spares: dict[Imports, asyncio.Task[Worker]] = {}
        self._readying: dict[Imports, asyncio.Task[None]] = {}
        # The programs that do not speak the worker's protocol. A backend adds its own.
        self.kinds: dict[Program, type[LeanProcess]] = {"lean": OneRun, "leanchecker": OneRun}
        self._processes: set[LeanProcess] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._modules: LRUCache[Imports, list[list[str]]] = LRUCache(_KNOWN_FILES)
        self.snapshots = Snapshots()
        self._spread_at: LRUCache[str, float] = LRUCache(_KNOWN_FILES)

    @asynccontextmanager
    async def lease(
        self, imports: Imports, *wanted: Hashable, file: File | None = None, urgent: bool = False
    ) -> AsyncIterator[Worker]:
        """A shared process; by preference one that holds what is `wanted`, most wanted first.

        If only busy workers have the `file`, another opens it in the background, and the request
        goes to whichever is free first.
        """
        cores, keys = self._urgent_cores if urgent else self._cores, [*map(hash, wanted)]
        if (readying := self._readying.get(imports)) and readying is not asyncio.current_task():
            await asyncio.wait([readying])
        await cores.acquire(self._home(keys[0]) if keys else None, imports.owner)
        if file and self._only_busy_ones_have(imports, file):
            await self._wait_for_file(imports, file, cores)
        worker = await self._take(imports, keys, cores)
        try:
            yield worker
        finally:
            self._give_back(worker, cores)

    @asynccontextmanager
    async def fresh(
        self, imports: Imports, process: LeanProcess | None = None, *, keep: bool = False
    ) -> AsyncIterator[LeanProcess]:
        """A process that has run nothing but its imports, and that nobody else uses afterwards.

        With `keep` it outlives a block that succeeds, and can be passed in again as `process`.
        """
        kept = False
        try:
            async with self._cores.turn(imports.owner):
                if process is None:
                    process = await self._spare_or_new(imports)
                yield process
                kept = keep
        finally:
            if process and not kept:
                process.kill()
                if not self._serves_others(imports):
                    self.start_spare(imports)
                if self.snapshots.is_wanted(imports):
                    self.own(self.snapshots.make(imports, partial(self.save_imports, imports)))

    async def save_imports(self, imports: Imports, file: Path) -> None:
        async with self.writer(imports, file.parent, behind=True) as process:
            await process.call({"op": "snapshot", "path": str(file)}, self._settings.load_seconds)

    @asynccontextmanager
    async def writer(
        self, imports: Imports, folder: Path, *, behind: bool = False
    ) -> AsyncIterator[LeanProcess]:
        """A process of its own that may write to the folder. It must be sent no submitted text.

        One that works `behind` the others takes no turn, and gets the time that they leave.
        """
        async with nullcontext() if behind else self._cores.turn(imports.owner):
            process = (await self._start(imports, folder)).process
            if behind:
                process.give_way()
            try:
                yield process
            finally:
                process.kill()

    async def run_to_end(
        self,
        imports: Imports,
        arguments: Sequence[str],
        seconds: float,
        writable: Path | None = None,
    ) -> tuple[int, str]:
        """The exit status and the output of one of the toolchain's programs."""
        async with self._cores.turn(imports.owner):
            process = await self.start_bare(
                imports.environment, imports.program, writable, arguments
            )
            try:
                status, output = await process.call({"op": "judge"}, seconds)
            finally:
                await process.close()
        return status, output

    async def modules_of(self, imports: Imports) -> list[tuple[str, ...]]:
        """The modules that the header brings in, each as the parts of its name."""
        if imports not in self._modules:
            async with self._cores.turn(imports.owner):
                self._shelve(await self._start(imports))
        return [tuple(parts) for parts in self._modules[imports]]

    def start_spare(self, imports: Imports) -> None:
        if imports not in self._spares:
            self._spares[imports] = self.own(self._start(imports))
        if len(self._spares) > min(self._settings.workers + 1, _MOST_SPARES):
            self.own(self._discard(self._spares.pop(next(iter(self._spares)))))

    def start_shared(self, imports: Imports) -> None:
        """Have a process ready for a later `lease`."""

        async def start() -> None:
            try:
                async with self.lease(imports):
                    pass
            finally:
                del self._readying[imports]

        known = (worker.imports for worker in (*self._idle, *self._leased))
        if imports not in self._readying and imports not in known:
            self._readying[imports] = self.own(start())

    def retire(self, environment: Environment) -> None:
        """Its busy workers are never leased again, and go when newer ones need their places."""
        for worker in self._idle:
            if worker.imports.environment == environment:
                worker.process.kill()
        for imports in [each for each in self._spares if each.environment == environment]:
            self.own(self._discard(self._spares.pop(imports)))

    async def close(self) -> None:
        while self._tasks:  # one that ends may start another
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        await asyncio.gather(*(process.close() for process in self._processes))
        self.snapshots.close()

    async def start_bare(
        self,
        environment: Environment,
        program: Program,
        writable: Path | None = None,
        arguments: Sequence[str] = (),
    ) -> LeanProcess:
        """A process that has imported nothing. The pool ends it on closing."""
        kind, memory = self.kinds.get(program, LeanProcess), self._settings.worker_memory_mb
        # Cancelling asyncio's spawn kills the sandbox alone, and then waits for its child forever.
        starting = asyncio.create_task(
            kind.start(environment, program, memory, writable, arguments)
        )
        try:
            process = await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(UnavailableError):
                await (await asyncio.shield(starting)).close()
            raise
        self._processes = {known for known in self._processes if known.alive} | {process}
        return process

    def own(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that the pool ends on closing."""

        def forget(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            if not task.cancelled():
                task.exception()  # whoever needs a process that failed to start will meet it again

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(forget)
        return task

    async def _take(self, imports: Imports, keys: list[int], cores: CoreQueue) -> Worker:
        """For a caller that has a turn on a core. If this fails, the turn is given back."""
        self._idle = [worker for worker in self._idle if worker.process.alive]
        if fitting := [worker for worker in reversed(self._idle) if worker.imports == imports]:
            worker = max(fitting, key=lambda worker: [key in worker.holds for key in keys])
            self._idle.remove(worker)
        else:
            # Imports can take a minute: they go on for the next caller if this one is cancelled.
            starting = self.own(self._start(imports))
            try:
                worker = await asyncio.shield(starting)
            except BaseException:
                self.own(self._adopt(starting, cores))
                raise
        self._leased.add(worker)
        return worker

    def _serves_others(self, imports: Imports) -> bool:
        """Whether other files need the cores, which a spare that may never be used would take."""
        importing = (each for each, spare in self._spares.items() if not spare.done())
        others = (*importing, *self._readying, *(worker.imports for worker in self._leased))
        return any(each.environment != imports.environment for each in others)

    def _give_back(self, worker: Worker, cores: CoreQueue) -> None:
        if worker.process.busy and worker.process.alive:
            self.own(self._settle(worker, cores))
        else:
            self._leased.remove(worker)
            self._shelve(worker)
            cores.release(worker)

    def _has_file(self, workers: list[Worker] | set[Worker], imports: Imports, file: File) -> bool:
        key = hash(file.key)
        return any(key in w.holds and w.imports == imports and w.process.alive for w in workers)

    def _only_busy_ones_have(self, imports: Imports, file: File) -> bool:
        idle = self._has_file(self._idle, imports, file)
        return not idle and self._has_file(self._leased, imports, file)

    async def _wait_for_file(self, imports: Imports, file: File, cores: CoreQueue) -> None:
        """The caller's turn goes to opening the file, and the caller waits for another turn."""
        now = asyncio.get_running_loop().time()
        delay = self._spread_at.setdefault(file.key, now + _SPREAD_AFTER_SECONDS) - now
        waiting, loading = True, True

        async def load() -> None:
            nonlocal loading
            await asyncio.sleep(delay)
            if delay > 0 and not (waiting or self._has_file(self._leased, imports, file)):
                cores.release()
                return
            try:
                worker = await self._take(imports, [hash(file.key)], cores)
                try:
                    await file.load(worker)
                finally:
                    self._give_back(worker, cores)
            finally:
                loading = False
                cores.wake()

        self.own(load())
        try:
            await cores.acquire(
                owner=imports.owner,
                when=lambda: not loading or self._has_file(self._idle, imports, file),
            )
        finally:
            waiting = False

    async def _spare_or_new(self, imports: Imports) -> LeanProcess:
        spare = self._spares.pop(imports, None)
        worker = await spare if spare else None
        if worker is None or not worker.process.alive:
            worker = await self._start(imports)
        worker.process.purpose = "check"
        return worker.process

    async def _start(self, imports: Imports, writable: Path | None = None) -> Worker:
        if snapshot := self.snapshots.file(imports):
            try:
                return await self._load(imports, writable, str(snapshot))
            except (ImportFailedError, UnavailableError):
                self.snapshots.give_up(imports)
        worker = await self._load(imports, writable, None)
        self.snapshots.note_import(imports, len(self._modules[imports]))
        return worker

    async def _load(self, imports: Imports, writable: Path | None, snapshot: str | None) -> Worker:
        seconds = self._settings.load_seconds
        request = imports.request | {"states": self._settings.worker_states, "snapshot": snapshot}
        process = await self.start_bare(imports.environment, imports.program, writable)
        try:
            self._modules[imports] = await process.call(request, seconds) or []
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

    def _home(self, key: int) -> Worker | None:
        """The busy worker that holds it, unless an idle one does."""
        if self._cores.has_free or any(key in worker.holds for worker in self._idle):
            return None
        return next((worker for worker in self._leased if key in worker.holds), None)

    def _shelve(self, worker: Worker) -> None:
        self._idle.append(worker)
        if len(self._idle) > 2 * self._settings.workers + 2:
            self._idle.pop(0).process.kill()

    async def _settle(self, worker: Worker, cores: CoreQueue) -> None:
        await worker.process.settle()
        self._give_back(worker, cores)

    async def _adopt(self, starting: asyncio.Task[Worker], cores: CoreQueue) -> None:
        with suppress(ImportFailedError, UnavailableError):
            self._shelve(await starting)
        cores.release()

    async def _discard(self, spare: asyncio.Task[Worker]) -> None:
        (await spare).process.kill()
