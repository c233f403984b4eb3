"""The backend with all the worker's parts, and the kernel check."""

from collections.abc import Mapping
from typing import Any

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Extracted, Question, Source, State
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.files import FileBackend
from bestfirst.verifier.backends.loader import EnvironmentOf
from bestfirst.verifier.backends.worker.background import with_source, with_sources
from bestfirst.verifier.backends.worker.indexes import Indexes
from bestfirst.verifier.backends.worker.loader import WorkerLoader
from bestfirst.verifier.check.compiler import Compilers
from bestfirst.verifier.check.kernel import KernelCheck
from bestfirst.verifier.document.document import BOM
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.pool import Pool

_EXTRACTION_SLACK = 4  # it runs every step again, and nested steps more than once


class WorkerBackend(FileBackend):
    def __init__(self, pool: Pool, settings: Settings, environment_of: EnvironmentOf) -> None:
        self.compilers = Compilers(pool, settings)
        self._indexes = Indexes(pool)
        super().__init__(
            pool, settings, WorkerLoader(pool, settings, environment_of, self.compilers)
        )

    def answers(self, source: Source, question: Question) -> bool:
        return question not in self.loader.environment_of(source).questions_off

    async def warm_up(self, source: Source) -> None:
        self.compilers.on_search(await self.loader.imports(source), source)

    async def index(self, source: Source) -> None:
        """Has the lemmas of its imports indexed, however long that takes."""
        if self.answers(source, "premises"):
            await self._indexes.complete(await self.loader.imports(source), wait=True)

    async def extract(self, source: Source) -> list[Extracted]:
        request = {"op": "extract", "text": source.text.removeprefix(BOM)}
        try:
            async with self._pool.lease(await self.loader.imports(source)) as worker:
                rows = await worker.process.call(
                    {**request, "heartbeats": self._settings.tactic_heartbeats},
                    self._settings.load_seconds * _EXTRACTION_SLACK,
                )
        except ImportFailedError as error:
            raise BadRequestError(str(error)) from None
        return [Extracted.model_validate(row) for row in rows]

    async def final_check(self, source: Source, *, partial: bool = False) -> KernelCheck:
        imports = await self.loader.imports(source)
        self.compilers.on_check(imports)
        return KernelCheck(
            self._pool, self.compilers, self._settings, imports, source, partial=partial
        )

    async def _answer(
        self, imports: Imports, state: State, question: Question, arguments: Mapping[str, Any]
    ) -> Any:
        if question == "premises":
            return await self._premises(imports, state)
        reply = await super()._answer(imports, state, question, arguments)
        if reply and question in ("background", "declaration"):
            add = with_sources if question == "background" else with_source
            return await add(
                reply, state, await self.loader.reload(state.source), imports.environment
            )
        return reply

    async def _premises(self, imports: Imports, state: State) -> Any:
        """The imports are indexed when a goal first needs their lemmas."""
        stepper, coverage = self._stepper(imports), await self._indexes.coverage(imports)
        incomplete = bool(coverage.missing)
        reply = await stepper.ask(state, "premises", {"indexes": coverage.files})
        if reply and reply["needs_library"] and incomplete:
            known, complete = len(coverage.files), await self._indexes.complete(imports)
            if len(coverage.files) > known:
                reply = await stepper.ask(state, "premises", {"indexes": coverage.files})
            return reply and reply | ({} if complete else {"complete": False})
        return reply
