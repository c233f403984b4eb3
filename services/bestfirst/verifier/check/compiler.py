"""The fresh process of a final check, which compiles a text as the `lean` program does.

It can compile the submitted text ahead of the check. That also gives the messages of the proofs
which the workers leave out. It runs nothing else, and it serves one check.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

from cachetools import LRUCache

from bestfirst.core.contracts.verifier import Source
from bestfirst.core.settings import Settings
from bestfirst.verifier.document.document import BOM, Command, Document
from bestfirst.verifier.document.fill import Generated
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import LeanProcess

Exports = list[dict[str, Any]]  # one for each environment; see `Check/Targets.lean`

_KEEP_SECONDS = 900  # for which a process waits for its check
_KNOWN_COMMANDS = 100_000
_KNOWN_FILES = 64
_START_CHARACTERS = 4000  # by which a file is recognised
# With fewer cores, compiling the submitted text during the search would slow that down too much.
_CORES_TO_COMPILE_AHEAD = 4


@dataclass
class Compiler:
    process: LeanProcess
    seconds: float  # for each request
    partial: bool = False  # it leaves out the proofs that have no hole
    avoid: tuple[str, ...] = ()  # but none that could rest on one of these theorems

    async def compile(self, text: str, generated: Generated | None = None) -> Document:
        """A command whose `generated` text would run code gets an error, and is not run."""
        request = {"op": "open", "file": "", "text": text.removeprefix(BOM), "avoid": self.avoid}
        modes: dict[str, Any] = {"async": not self.partial, "skip": self.partial}
        modes["generated"] = generated and asdict(generated)
        return Document.model_validate(await self.process.call(request | modes, self.seconds))

    async def export(self, commands: list[int] | None) -> Exports:
        """Of the text that was compiled last."""
        request = {"op": "export", "file": "", "commands": commands}
        exports: Exports = await self.process.call(request, self.seconds)
        return exports


_Ready = tuple[LeanProcess, Document]


class Compilers:
    def __init__(self, pool: Pool, settings: Settings) -> None:
        self._pool = pool
        self._settings = settings
        self._ahead: dict[tuple[Imports, str], asyncio.Task[_Ready]] = {}  # the oldest first
        # Commands without a hole or an error, by the hash of the file up to their end.
        self._known: LRUCache[tuple[Imports, str], Command] = LRUCache(_KNOWN_COMMANDS)
        self._starts: LRUCache[tuple[Imports, str], None] = LRUCache(_KNOWN_FILES)

    def known(self, imports: Imports, command: Command) -> Command | None:
        return self._known.get((imports, command.key))

    def on_load(self, imports: Imports, source: Source) -> asyncio.Task[Document] | None:
        """Start the check's process beside the worker. It compiles a new, long file at once."""
        start = imports, source.text[:_START_CHARACTERS]
        if len(source.text) > _START_CHARACTERS and start not in self._starts:
            self._starts[start] = None
            return self._pool.own(self.submitted(imports, source))
        self._keep_spare(imports, source)
        return None

    def on_search(self, imports: Imports, source: Source) -> None:
        """Start as much of the check as the cores leave room for."""
        if self._settings.workers > 1:
            self.on_check(imports)
        if self._settings.workers >= _CORES_TO_COMPILE_AHEAD:
            self._start(imports, source, self._settings.check_seconds)
        else:
            self._keep_spare(imports, source)

    def on_check(self, imports: Imports) -> None:
        self._pool.start_shared(replace(imports, program="checker"))

    def _keep_spare(self, imports: Imports, source: Source) -> None:
        if (imports, source.digest) not in self._ahead:
            self._pool.start_spare(imports)

    def _start(self, imports: Imports, source: Source, seconds: float) -> asyncio.Task[_Ready]:
        """Begin to compile the submitted text, unless that is under way or done."""
        key = imports, source.digest
        if (task := self._ahead.get(key)) is None or (task.done() and not _usable(task)):
            task = self._ahead[key] = self._pool.own(self._compile(imports, source, seconds))
            asyncio.get_running_loop().call_later(_KEEP_SECONDS, self._drop, key, task)
        finished = [each for each in self._ahead.items() if each[1].done() and each[1] is not task]
        for each in finished[: -self._settings.max_running_jobs]:
            self._drop(*each)
        return task

    async def submitted(self, imports: Imports, source: Source) -> Document:
        """The whole file with all its proofs. The process then waits for the check."""
        task = self._start(imports, source, self._settings.load_seconds)
        try:
            return (await asyncio.shield(task))[1]
        except asyncio.CancelledError:
            current = asyncio.current_task()
            if current and current.cancelling():
                self._drop((imports, source.digest), task)
                raise
        return await self.submitted(imports, source)  # another caller of that text has left

    @asynccontextmanager
    async def fresh(
        self, imports: Imports, source: Source, *, partial: bool = False
    ) -> AsyncIterator[tuple[Compiler, Document]]:
        """A process that has compiled the source and nothing else, and what it has made of it."""
        process = document = None
        if not partial and (task := self._ahead.pop((imports, source.digest), None)):
            process, document = await task
        async with self._pool.fresh(imports, process) as process:
            avoid = source.avoid if partial else ()
            compiler = Compiler(process, self._settings.check_seconds, partial, avoid)
            if document is None:
                document = await compiler.compile(source.text)
                self._remember(imports, document)
            yield compiler, document

    async def _compile(self, imports: Imports, source: Source, seconds: float) -> _Ready:
        async with self._pool.fresh(imports, keep=True) as process:
            document = await Compiler(process, seconds).compile(source.text)
        self._remember(imports, document)
        return process, document

    def _remember(self, imports: Imports, document: Document) -> None:
        if not any(command.skipped for command in document.commands):
            for command in document.commands:
                if not (command.holes or command.failures):
                    self._known[imports, command.key] = command

    def _drop(self, key: tuple[Imports, str], task: asyncio.Task[_Ready]) -> None:
        if self._ahead.get(key) is task:
            del self._ahead[key]
            if not task.cancel() and _usable(task):
                task.result()[0].kill()


def _usable(task: asyncio.Task[_Ready]) -> bool:
    return not task.cancelled() and task.exception() is None and task.result()[0].alive
