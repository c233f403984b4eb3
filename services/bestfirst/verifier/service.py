"""The verifier on this machine's Lean processes. It chooses a backend for each source."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bestfirst.core.contracts.errors import BestfirstError
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Extracted,
    Fetched,
    Opened,
    Question,
    Refutation,
    RunOptions,
    Source,
    State,
    Step,
    Verification,
)
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.runtime.files import read_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.backend import Backend
from bestfirst.verifier.backends.dojo.backend import DojoBackend
from bestfirst.verifier.backends.dojo.theorems import DojoTheorem
from bestfirst.verifier.backends.worker.backend import WorkerBackend
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.project.sources import imported_sources

if TYPE_CHECKING:
    from bestfirst.verifier.backends.portable.backend import PortableBackend

log = logging.getLogger(__name__)


class LeanVerifier:
    def __init__(self, settings: Settings, environments: Environments) -> None:
        self._settings = settings
        self._environments = environments
        self._pool = Pool(settings)
        self._worker = WorkerBackend(self._pool, settings, environments.of)
        self.states: dict[str, str] = {}  # of the environments at start-up, if there are several

    async def close(self) -> None:
        await self._pool.close()

    async def preload(self) -> str | None:
        """Import each header ahead of the first request. If none loads, returns what is wrong."""
        problems = []
        for name in (*self._environments.names, None):  # the default is the last to stay loaded
            problems.append(await self._preload(name))
            if self._environments.names:
                key = f"environments.{name}" if name else "default_environment"
                self.states[key] = "failed" if problems[-1] else "ready"
        return problems[-1] if all(problems) else None

    async def _preload(self, environment: str | None) -> str | None:
        source = Source("example : True := sorry", environment)
        try:
            problem = (await self.open(source)).problem
            await self.warm_up(source)
        except BestfirstError as error:
            problem = str(error)
        if problem:
            log.error("The environment %s does not load: %s", environment or "default", problem)
        return problem

    async def warm_up(self, source: Source) -> None:
        await self._backend(source).warm_up(source)

    async def index(self, header: str) -> None:
        """Have the lemmas of these imports indexed, however long that takes."""
        if self._own(source := Source(header)) is self._worker:
            await self._worker.index(source)

    async def fetch(self, theorem: Theorem, owner: str) -> Fetched:
        return await self._dojo(Source("", theorem=theorem, owner=owner)).fetch()

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened:
        await self._refresh(source)
        return await self._backend(source).open(source, only)

    async def extract(self, source: Source) -> list[Extracted]:
        return await self._backend(source).extract(source)

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        return await self._backend(state.source).run(state, tactics, options)

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        """Two questions are about the environment's files, and need no Lean."""
        source, environment = state.source, self._environments.of(state.source)
        if question == "scores":
            return environment.scores and await asyncio.to_thread(read_text, environment.scores)
        if question == "sources":
            header = (await self._own(source).loader.imports(source)).header
            return await asyncio.to_thread(imported_sources, environment, header)
        return await self._backend(source).ask(state, question, arguments)

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        *,
        partial: bool = False,
        masked: Mapping[int, BrokenProof] | None = None,
    ) -> Checked:
        await self._refresh(source)
        return await self._backend(source).check(source, proofs, masked or {}, partial=partial)

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        return await self._backend(source).refute(source, hole, cases)

    async def verify(self, source: Source, proof: str | None) -> Verification:
        await self._refresh(source)
        environment = self._environments.of(source)
        found = await self._backend(source).verify(source, proof)
        found.warnings = list(dict.fromkeys([*found.warnings, *environment.warnings]))
        found.setup = environment.trust
        return found

    def _backend(self, source: Source) -> Backend:
        own = self._own(source)
        if source.theorem:
            return DojoBackend(self._dojo(source), own, is_plain=own is not self._worker)
        return own

    def _own(self, source: Source) -> "WorkerBackend | PortableBackend":
        """The backend of the source's toolchain."""
        return self._worker if self._environments.of(source).programs else self._portable

    @cached_property
    def _portable(self) -> "PortableBackend":
        from bestfirst.verifier.backends.portable.backend import PortableBackend  # a slow import

        return PortableBackend(self._pool, self._settings, self._environments.of)

    def _dojo(self, source: Source) -> DojoTheorem:
        imports = Imports(self._environments.of(source), "", "dojo", source.owner, source.theorem)
        return DojoTheorem(self._pool, self._settings, imports)

    async def _refresh(self, source: Source) -> None:
        for early in await self._environments.adopt_builds():
            self._pool.retire(early)
        if outdated := await self._environments.refresh(source):
            self._pool.retire(outdated)
