"""Opens a source: finds its imports, has a worker elaborate it, and gets its proofs' messages.

A worker leaves out the proofs that have no hole. Their messages come from the final check's
process, and are remembered, so that a file whose start is known does not wait for them again.
"""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.settings import Settings
from bestfirst.verifier.auto_bound import NUMBER_SETS, AutoBound
from bestfirst.verifier.compiler import Compilers
from bestfirst.verifier.document import BOM, Command, Document
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.headers import Header, HeaderReader, header_by_layout
from bestfirst.verifier.pool import ImportFailedError, Imports, Pool
from bestfirst.verifier.process import CrashError, OutOfMemoryError, OverdueError, retrying
from bestfirst.verifier.stepper import Stepper, file_key

_CR_ONLY = "The lines end in CR alone, which is no line end to Lean. Save the file with LF or CRLF."
_KNOWN_DOCUMENTS = 64
_UNKNOWN_NAME = re.compile(r"[Uu]nknown identifier [`']([^\s.]+)[`']")
_AUTO_IMPLICIT_ON = re.compile(r"(set_option\s+autoImplicit\s+)true")


class RejectedError(Exception):
    """Lean cannot get through the file at all."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(f"Lean rejects the input: {diagnostic.summary}")
        self.diagnostic = diagnostic


class Loader:
    def __init__(
        self, pool: Pool, compilers: Compilers, settings: Settings, environments: Environments
    ) -> None:
        self._pool = pool
        self._compilers = compilers
        self._settings = settings
        self._environments = environments
        self._readers: dict[tuple[str, Path], HeaderReader] = {}
        self._documents: LRUCache[tuple[Imports, str], Document] = LRUCache(_KNOWN_DOCUMENTS)

    async def header(self, source: Source) -> Header:
        if not (environment := self._environments.of(source)).programs:
            return header_by_layout(source.text)
        if (key := (source.owner, environment.programs)) not in self._readers:
            self._readers[key] = HeaderReader(self._pool, environment, self._settings.load_seconds)
        return await self._readers[key].read(source.digest, source.text)

    async def imports(self, source: Source) -> Imports:
        environment = self._environments.of(source)
        header = (await self.header(source)).header or environment.header
        return Imports(
            environment, header, "worker" if environment.programs else "server", source.owner
        )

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
        """An editor does not wait for the messages of the proofs that are left out."""
        async with self.reading(source) as imports:
            skips_proofs = imports.program == "worker" and not source.urgent
            compiling = self._compilers.on_load(imports, source) if skips_proofs else None
            try:
                document = await retrying(lambda: self._in_worker(imports, source))
            except BaseException:
                if compiling:
                    compiling.cancel()
                raise
            if imports.program == "server" and await self._lacks_number_set(source):
                for line, name in await self.auto_bound(source, document.diagnostics):
                    above = [each for each in document.commands if each.first_line <= line]
                    for command in above[-1:]:
                        command.auto_bound.append(name)
            if not source.urgent:
                document = await self._with_all_messages(imports, source, document)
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

    async def auto_bound(self, source: Source, known: list[Diagnostic]) -> list[AutoBound]:
        """For the portable backend: the names that Lean misses only with `autoImplicit` off.

        `known` has its messages on the text as it is.
        """
        imports, header = await self.imports(source), await self.header(source)
        strict = _AUTO_IMPLICIT_ON.sub(r"\1false", source.text.removeprefix(BOM))
        is_off = ("autoImplicit", "false") in imports.environment.options
        if is_off and not _AUTO_IMPLICIT_ON.search(source.text):
            return []
        lines, last_import = strict.split("\n"), max((i.line for i in header.imports), default=0)
        lines.insert(last_import, "set_option autoImplicit false")
        strictly = replace(source, text="\n".join(lines))
        document = await retrying(lambda: self._in_worker(imports, strictly))
        # A declaration that fails only now is missing for those after it.
        declared = {name.rpartition(".")[2] for each in document.commands for name in each.names}
        excused = declared | {name for _, name in _unknown_names(known)}
        found = _unknown_names(document.diagnostics)
        return [AutoBound(line - 1, name) for line, name in found if name not in excused]

    async def _lacks_number_set(self, source: Source) -> bool:
        """Whether the text has `ℕ` or its kin, and its imports do not declare that."""
        if not (written := [name for name in NUMBER_SETS if name in source.text]):
            return False
        imports = await self.imports(source)
        trial = replace(source, text="".join(f"#check {name}\n" for name in written))
        document = await retrying(lambda: self._in_worker(imports, trial))
        return any(command.failures for command in document.commands)

    async def _in_worker(self, imports: Imports, source: Source) -> Document:
        async with self._pool.lease(imports, file_key(source), urgent=source.urgent) as worker:
            stepper = Stepper(self._pool, self._settings, imports)
            return Document.model_validate(await stepper.load(worker, source))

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


def _unknown_names(diagnostics: list[Diagnostic]) -> list[tuple[int, str]]:
    errors = [each for each in diagnostics if each.severity == "error"]
    return [(e.line, found[1]) for e in errors if (found := _UNKNOWN_NAME.search(e.message))]


def _rejected(message: str) -> RejectedError:
    return RejectedError(Diagnostic(line=1, column=0, message=message))
