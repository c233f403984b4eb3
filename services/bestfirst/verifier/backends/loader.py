"""Opens a source: finds its imports, and has a Lean process elaborate it."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.stepper import Stepper, file_key
from bestfirst.verifier.document.document import Document
from bestfirst.verifier.document.headers import Header
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import (
    CrashError,
    OutOfMemoryError,
    OverdueError,
    retrying,
)
from bestfirst.verifier.project.environment import Environment, Program

_CR_ONLY = "The lines end in CR alone, which is no line end to Lean. Save the file with LF or CRLF."
_KNOWN_DOCUMENTS = 64

EnvironmentOf = Callable[[Source], Environment]


class RejectedError(Exception):
    """Lean cannot get through the file at all."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(f"Lean rejects the input: {diagnostic.summary}")
        self.diagnostic = diagnostic


class Loader(ABC):
    program: Program

    def __init__(self, pool: Pool, settings: Settings, environment_of: EnvironmentOf) -> None:
        self._pool = pool
        self._settings = settings
        self.environment_of = environment_of
        self._documents: LRUCache[tuple[Imports, str], Document] = LRUCache(_KNOWN_DOCUMENTS)

    @abstractmethod
    async def header(self, source: Source) -> Header: ...

    @abstractmethod
    async def _read(self, imports: Imports, source: Source) -> Document:
        """With all its messages, unless the source is urgent."""

    async def imports(self, source: Source) -> Imports:
        environment = self.environment_of(source)
        header = (await self.header(source)).header or environment.header
        return Imports(environment, header, self.program, source.owner)

    @asynccontextmanager
    async def reading(self, source: Source) -> AsyncIterator[Imports]:
        """Raises `RejectedError` for bad line ends, a bad header, or too costly a file."""
        if source.text.count("\r") > 2 * source.text.count("\n"):
            raise _rejected(_CR_ONLY)
        header = await self.header(source)
        if header.errors:
            raise RejectedError(header.errors[0])
        try:
            yield await self.imports(source)
        except ImportFailedError as error:
            raise RejectedError(header.blame(str(error))) from None
        except OverdueError:
            seconds = self._settings.load_seconds
            raise _rejected(f"It takes more than {seconds:g} s to load (load_seconds).") from None
        except (CrashError, OutOfMemoryError) as error:
            raise _rejected(str(error)) from None

    async def load(self, source: Source) -> Document:
        async with self.reading(source) as imports:
            document = await self._read(imports, source)
            if not source.urgent:
                self._documents[imports, source.digest] = document
            return document

    async def reload(self, source: Source) -> Document:
        """Of a source that has loaded before, here or elsewhere."""
        if known := self._documents.get((await self.imports(source), source.digest)):
            return known
        try:
            return await self.load(source)
        except RejectedError as error:
            raise UnavailableError(f"The file no longer loads. {error}") from None

    async def _elaborate(self, imports: Imports, source: Source) -> Document:
        async def attempt() -> Document:
            async with self._pool.lease(imports, file_key(source), urgent=source.urgent) as worker:
                stepper = Stepper(self._pool, self._settings, imports)
                return Document.model_validate(await stepper.load(worker, source))

        return await retrying(attempt)


def _rejected(message: str) -> RejectedError:
    return RejectedError(Diagnostic(line=1, column=0, message=message))
