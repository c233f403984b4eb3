"""Opens a source in a worker, which leaves out the proofs that have no hole.

Their messages come from the final check's process. They are remembered, so that a file whose start
is known does not wait for them again. An editor never waits for them.
"""

from pathlib import Path

from bestfirst.core.contracts.verifier import Source
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.loader import EnvironmentOf, Loader
from bestfirst.verifier.check.compiler import Compilers
from bestfirst.verifier.document.document import Command, Document
from bestfirst.verifier.document.headers import Header, HeaderReader
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import retrying


class WorkerLoader(Loader):
    program = "worker"

    def __init__(
        self, pool: Pool, settings: Settings, environment_of: EnvironmentOf, compilers: Compilers
    ) -> None:
        super().__init__(pool, settings, environment_of)
        self._compilers = compilers
        self._readers: dict[tuple[str, Path | None], HeaderReader] = {}

    async def header(self, source: Source) -> Header:
        environment = self.environment_of(source)
        if (key := (source.owner, environment.programs)) not in self._readers:
            self._readers[key] = HeaderReader(self._pool, environment, self._settings.load_seconds)
        return await self._readers[key].read(source.digest, source.text)

    async def _read(self, imports: Imports, source: Source) -> Document:
        if source.urgent:
            return await self._elaborate(imports, source)
        compiling = self._compilers.on_load(imports, source)
        try:
            document = await self._elaborate(imports, source)
        except BaseException:
            if compiling:
                compiling.cancel()
            raise
        return await self._with_all_messages(imports, source, document)

    async def _with_all_messages(
        self, imports: Imports, source: Source, document: Document
    ) -> Document:
        if not any(command.skipped for command in document.commands):
            return document
        commands: list[Command] = []
        for command in document.commands:
            known = self._compilers.known(imports, command)
            # Even another command's message, as of `#print axioms`, can depend on a proof.
            if known is None and (command.skipped or (command.diagnostics and not command.holes)):
                compiled = await retrying(lambda: self._compilers.submitted(imports, source))
                return document.with_messages_of(compiled)
            commands.append(known or command)
        return Document(commands=commands, completion=document.completion)
