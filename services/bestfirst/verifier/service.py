"""The verifier on this machine's Lean processes."""

import logging
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from bestfirst.core.errors import BadRequestError, BestfirstError, UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.core.verifier import (
    Checked,
    Extracted,
    Fetched,
    Opened,
    RunOptions,
    Source,
    State,
    Step,
    Verdict,
    Verification,
)
from bestfirst.core.wire import Diagnostic, Theorem
from bestfirst.verifier.check import FinalCheck
from bestfirst.verifier.document import BOM, Document, describe
from bestfirst.verifier.dojo.theorems import DojoTheorem
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.headers import Header, HeaderReader
from bestfirst.verifier.layout import with_negation
from bestfirst.verifier.pool import ImportFailedError, Imports, Pool
from bestfirst.verifier.process import DiedError, OverdueError
from bestfirst.verifier.stepper import Stepper

log = logging.getLogger(__name__)

_EXTRACTION_SLACK = 4  # it runs every step again, and nested steps more than once


class RejectedError(Exception):
    """Lean cannot get through the file at all."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(f"Lean rejects the input: {describe(diagnostic)}")
        self.diagnostic = diagnostic


class LeanVerifier:
    def __init__(self, settings: Settings, environments: Environments) -> None:
        self._settings = settings
        self._environments = environments
        self._pool = Pool(settings)
        self._readers: dict[str, HeaderReader] = {}

    async def close(self) -> None:
        await self._pool.close()

    async def preload(self) -> str | None:
        """Import the default header ahead of the first request. Returns what is wrong, if any."""
        source = Source("example : True := sorry")
        try:
            problem = (await self.open(source)).problem
            await self.warm_up(source)
        except BestfirstError as error:
            problem = str(error)
        if problem:
            log.error("Lean does not load: %s", problem)
        return problem

    async def warm_up(self, source: Source) -> None:
        if self._environments.of(source).programs:
            self._pool.start_spare(await self._imports(source))

    async def fetch(self, theorem: Theorem, owner: str) -> Fetched:
        return await self._dojo(Source("", theorem=theorem, owner=owner)).fetch()

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened:
        await self._refresh(source)
        environment = self._environments.of(source)
        if not environment.programs:
            return await self._dojo(source).open()
        opened = Opened(lean=environment.toolchain.version, fingerprint=environment.fingerprint)
        try:
            document = await self._document(source)
        except RejectedError as error:
            opened.problem, opened.diagnostics = str(error), [error.diagnostic]
            return opened
        opened.holes = document.open_holes(only)
        opened.problem = document.problem(only)
        opened.diagnostics = document.diagnostics
        opened.warnings = document.warnings(only)
        if environment.header and not (await self._header(source)).header:
            opened.warnings.append(f"The file has no imports, so it got: {environment.header}")
        return opened

    async def extract(self, source: Source) -> list[Extracted]:
        request = {"op": "extract", "text": source.text.removeprefix(BOM)}
        try:
            async with self._pool.lease(await self._imports(source)) as worker:
                rows = await worker.process.call(
                    {**request, "heartbeats": self._settings.tactic_heartbeats},
                    self._settings.load_seconds * _EXTRACTION_SLACK,
                )
        except ImportFailedError as error:
            raise BadRequestError(str(error)) from None
        return [Extracted.model_validate(row) for row in rows]

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        source = state.source
        imports = self._dojo(source).imports if source.theorem else await self._imports(source)
        return await self._stepper(imports).run(state, tactics, options)

    async def ask(self, state: State, question: str, arguments: Mapping[str, Any]) -> Any:
        """LeanDojo cannot answer, so our own worker replays its states too."""
        if not self._environments.of(state.source).programs:
            return None
        stepper = self._stepper(await self._imports(state.source))
        return await stepper.ask(state, question, arguments)

    async def check(self, source: Source, proofs: Mapping[int, str]) -> Checked:
        await self._refresh(source)
        if not self._environments.of(source).programs:
            return await self._dojo(source).check_plainly(proofs[0])
        return await (await self._final_check(source)).check(await self._reopen(source), proofs)

    async def check_refutation(self, source: Source, hole: int, refutation: str) -> Verdict:
        negated = replace(source, text=with_negation(source.text, await self._reopen(source), hole))
        document = await self._reopen(negated)
        last = len(document.holes) - 1
        if document.commands[-1].errors:
            return Verdict(rejected=describe(document.commands[-1].errors[0]))
        return (await self.check(negated, {last: refutation})).verdicts[last]

    async def verify(self, source: Source, proof: str | None) -> Verification:
        await self._refresh(source)
        lean = self._environments.of(source).toolchain.version
        try:
            document = await self._document(source)
        except RejectedError as error:
            found = [error.diagnostic]
            return Verification(valid=False, reason=str(error), diagnostics=found, lean=lean)
        check = await self._final_check(source)
        if proof is None:
            return await check.verify_file()
        holes = document.open_holes(())
        if len(holes) != 1:
            reason = f"`proof` needs a source with exactly one `sorry`; it has {len(holes)}."
            reason = document.problem(()) or reason
        elif not (reason := document.problem([holes[0].line]) or holes[0].unsearchable or ""):
            return await check.verify_proof(document, textwrap.dedent(proof.replace("\r\n", "\n")))
        return Verification(valid=False, reason=reason, diagnostics=document.diagnostics, lean=lean)

    async def _refresh(self, source: Source) -> None:
        if outdated := await self._environments.refresh(source):
            self._pool.retire(outdated)

    async def _header(self, source: Source) -> Header:
        if source.owner not in self._readers:
            environment, seconds = self._environments.default, self._settings.load_seconds
            self._readers[source.owner] = HeaderReader(self._pool, environment, seconds)
        return await self._readers[source.owner].read(source.digest, source.text)

    async def _imports(self, source: Source) -> Imports:
        environment = self._environments.of(source)
        header = (await self._header(source)).header or environment.header
        return Imports(environment, header, owner=source.owner)

    def _stepper(self, imports: Imports) -> Stepper:
        return Stepper(self._pool, self._settings, imports)

    def _dojo(self, source: Source) -> DojoTheorem:
        imports = Imports(self._environments.of(source), "", "dojo", source.owner, source.theorem)
        return DojoTheorem(self._pool, self._settings, imports)

    async def _final_check(self, source: Source) -> FinalCheck:
        return FinalCheck(self._pool, self._settings, await self._imports(source), source.text)

    async def _document(self, source: Source) -> Document:
        header = await self._header(source)
        if header.errors:
            raise RejectedError(header.errors[0])
        imports = await self._imports(source)
        try:
            for _ in range(2):  # the first death may be a kill from outside
                async with self._pool.lease(imports, source.digest, urgent=source.urgent) as worker:
                    try:
                        return Document.model_validate(
                            await self._stepper(imports).load(worker, source)
                        )
                    except OverdueError:
                        seconds = self._settings.load_seconds
                        message = f"It takes more than {seconds:g} s to load (load_seconds)."
                        break
                    except DiedError as error:
                        message = str(error)
        except ImportFailedError as error:
            raise RejectedError(header.blame(str(error))) from None
        raise RejectedError(Diagnostic(line=1, column=0, message=message))

    async def _reopen(self, source: Source) -> Document:
        try:
            return await self._document(source)
        except RejectedError as error:
            raise UnavailableError(f"The file no longer loads. {error}") from None
