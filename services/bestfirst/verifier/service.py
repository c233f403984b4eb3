"""The verifier on this machine's Lean processes."""

import asyncio
import logging
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError, BestfirstError
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Extracted,
    Fetched,
    Opened,
    Refutation,
    RunOptions,
    Source,
    State,
    Step,
    Verdict,
    Verification,
)
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.lean_text.generated import code_refusal
from bestfirst.core.runtime.files import read_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.auto_bound import number_set_problem, typo_warnings
from bestfirst.verifier.background import with_source, with_sources
from bestfirst.verifier.broken import broken_proofs
from bestfirst.verifier.check import FinalCheck
from bestfirst.verifier.compiler import Compilers
from bestfirst.verifier.document import BOM, Document, Owner
from bestfirst.verifier.dojo.theorems import DojoTheorem
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.indexes import BUILD_SECONDS, Indexes
from bestfirst.verifier.kernel_check import KernelCheck
from bestfirst.verifier.layout import fill, restated, with_negation
from bestfirst.verifier.loader import Loader, RejectedError
from bestfirst.verifier.parts import PARTS
from bestfirst.verifier.pool import ImportFailedError, Imports, Pool
from bestfirst.verifier.sources import imported_sources
from bestfirst.verifier.stepper import Stepper

log = logging.getLogger(__name__)

_PORTABLE_QUESTIONS = ("outline", "probe", "read_steps")
_EXTRACTION_SLACK = 4  # it runs every step again, and nested steps more than once


class LeanVerifier:
    def __init__(self, settings: Settings, environments: Environments) -> None:
        self._settings = settings
        self._environments = environments
        self._pool = Pool(settings)
        self._compilers = Compilers(self._pool, settings)
        self._indexes = Indexes(self._pool)
        self._loader = Loader(self._pool, self._compilers, settings, environments)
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
        if self._environments.of(source).programs:
            self._compilers.on_search(await self._loader.imports(source), source)

    async def index(self, header: str) -> None:
        """Have the lemmas of these imports indexed, however long that takes."""
        if self._answers(source := Source(header), "premises"):
            await self._indexes.complete(await self._loader.imports(source), BUILD_SECONDS)

    async def fetch(self, theorem: Theorem, owner: str) -> Fetched:
        return await self._dojo(Source("", theorem=theorem, owner=owner)).fetch()

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened:
        await self._refresh(source)
        environment = self._environments.of(source)
        if source.theorem and not environment.programs:
            trust = environment.trust.model_dump(exclude={"check"})
            return (await self._dojo(source).open()).model_copy(update=trust)
        opened = Opened(**environment.trust.model_dump(), fingerprint=environment.fingerprint)
        try:
            document = await self._loader.load(source)
        except RejectedError as error:
            opened.problem, opened.diagnostics = str(error), [error.diagnostic]
            return opened
        opened.has_scores = bool(environment.scores)
        opened.refutes = self._answers(source, "refute")
        opened.holes, opened.commands = document.open_holes(only), document.open_commands()
        opened.problem = document.problem(only)
        opened.broken = broken_proofs(source.text, document)
        opened.diagnostics, opened.excused = document.diagnostics, document.excused
        opened.warnings = [*document.warnings(only), *environment.warnings]
        if environment.header and not (await self._loader.header(source)).header:
            opened.warnings.append(f"The file has no imports, so it got: {environment.header}")
        return opened

    async def extract(self, source: Source) -> list[Extracted]:
        if not self._environments.of(source).programs:
            raise BadRequestError("The portable backend cannot extract steps (lean_backend).")
        request = {"op": "extract", "text": source.text.removeprefix(BOM)}
        try:
            async with self._pool.lease(await self._loader.imports(source)) as worker:
                rows = await worker.process.call(
                    {**request, "heartbeats": self._settings.tactic_heartbeats},
                    self._settings.load_seconds * _EXTRACTION_SLACK,
                )
        except ImportFailedError as error:
            raise BadRequestError(str(error)) from None
        return [Extracted.model_validate(row) for row in rows]

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        source = state.source
        imports = (
            self._dojo(source).imports if source.theorem else await self._loader.imports(source)
        )
        return await self._stepper(imports).run(state, tactics, options)

    async def ask(self, state: State, question: str, arguments: Mapping[str, Any]) -> Any:
        """LeanDojo cannot answer, so our own worker replays its states too."""
        environment = self._environments.of(state.source)
        if question == "scores":
            return environment.scores and await asyncio.to_thread(read_text, environment.scores)
        if question == "sources":
            header = (await self._loader.imports(state.source)).header
            return await asyncio.to_thread(imported_sources, environment, header)
        if not self._answers(state.source, question):
            return {"complete": True} if question == "premises" else None
        imports = await self._loader.imports(state.source)
        if question == "premises":
            return await self._premises(imports, state)
        reply = await self._stepper(imports).ask(state, question, arguments)
        if reply and question in ("background", "declaration"):
            document = await self._loader.reload(state.source)
            add = with_sources if question == "background" else with_source
            return await add(reply, state, document, imports.environment)
        return reply

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        *,
        partial: bool = False,
        masked: Mapping[int, BrokenProof] | None = None,
    ) -> Checked:
        await self._refresh(source)
        if source.theorem and not self._environments.of(source).programs:
            if reason := code_refusal(proofs[0]):
                return Checked(text=source.text, verdicts={0: Verdict(rejected=reason)})
            return await self._dojo(source).check_plainly(proofs[0], source.allow_axioms)
        check = await self._final_check(source, partial=partial)
        original = document = await self._loader.reload(source)
        if masked:
            broken = {index: proof.text for index, proof in masked.items()}
            text = fill(source.text, document, broken, masked=masked).text
            original = await self._loader.reload(replace(source, text=text))
        return await check.check(document, proofs, masked or {}, original)

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        document = await self._loader.reload(source)
        if not (owner := document.holes[hole][1].owner).self_contained:
            if owner.restatement is None:
                return None
            source = replace(source, text=restated(source.text, owner.restatement))
            document = await self._loader.reload(source)
            if not _states_all(document, owner):
                return None
            hole = len(document.holes) - 1
        state = State(source, min(document.open_holes(())[hole].goals))
        if (
            found := await questions.counterexample(
                self, state, cases, self._settings.tactic_seconds, declaration=True
            )
        ) is None:
            return None
        negated = replace(source, text=with_negation(source.text, document, hole))
        document = await self._loader.reload(negated)
        if document.commands[-1].failures:
            return None
        last = len(document.holes) - 1
        verdict = (await self.check(negated, {last: found.refutation})).verdicts[last]
        if verdict.rejected or verdict.rests_on or verdict.took:
            return None
        return Refutation(**found.model_dump(), axioms=verdict.axioms)

    async def verify(self, source: Source, proof: str | None) -> Verification:
        await self._refresh(source)
        environment = self._environments.of(source)
        found = await self._verify(source, proof)
        if found.valid and not environment.programs:
            try:
                async with self._loader.reading(source):
                    bound = await self._loader.auto_bound(source, found.diagnostics)
            except RejectedError as error:
                found.reason = str(error)
            else:
                found.reason = number_set_problem(bound)
                found.warnings += typo_warnings(bound)
            found.valid = found.reason is None
        found.warnings = list(dict.fromkeys([*found.warnings, *environment.warnings]))
        found.setup = environment.trust
        return found

    async def _verify(self, source: Source, proof: str | None) -> Verification:
        environment = self._environments.of(source)
        refusal = partial(
            Verification, valid=False, lean=environment.toolchain.version, check=environment.check
        )
        try:
            if proof is None:
                async with self._loader.reading(source):
                    return await (await self._final_check(source)).verify_file()
            document = await self._loader.load(source)
        except RejectedError as error:
            return refusal(reason=str(error), diagnostics=[error.diagnostic])
        check = await self._final_check(source)
        holes = document.open_holes(())
        if len(holes) != 1:
            reason = f"`proof` needs a source with exactly one `sorry`; it has {len(holes)}."
            reason = document.problem(()) or reason
        elif not (reason := document.problem([holes[0].line]) or holes[0].unsearchable or ""):
            return await check.verify_proof(document, textwrap.dedent(proof.replace("\r\n", "\n")))
        return refusal(reason=reason, diagnostics=document.diagnostics)

    async def _refresh(self, source: Source) -> None:
        if outdated := await self._environments.refresh(source):
            self._pool.retire(outdated)

    def _answers(self, source: Source, question: str) -> bool:
        environment = self._environments.of(source)
        if not environment.programs:
            return question in _PORTABLE_QUESTIONS and not source.theorem
        return not any(question in PARTS[part].questions for part in environment.parts_off)

    async def _premises(self, imports: Imports, state: State) -> Any:
        """The imports are indexed when a goal first needs their lemmas."""
        stepper, coverage = self._stepper(imports), await self._indexes.coverage(imports)
        incomplete = bool(coverage.missing)
        reply = await stepper.ask(state, "premises", {"indexes": coverage.files})
        if reply and reply["needs_library"] and incomplete:
            if not await self._indexes.complete(imports):
                return reply | {"complete": False}
            reply = await stepper.ask(state, "premises", {"indexes": coverage.files})
        return reply

    def _stepper(self, imports: Imports) -> Stepper:
        return Stepper(self._pool, self._settings, imports)

    def _dojo(self, source: Source) -> DojoTheorem:
        imports = Imports(self._environments.of(source), "", "dojo", source.owner, source.theorem)
        return DojoTheorem(self._pool, self._settings, imports)

    async def _final_check(self, source: Source, *, partial: bool = False) -> FinalCheck:
        imports = await self._loader.imports(source)
        if not imports.environment.programs:
            from bestfirst.verifier.portable.check import PortableCheck  # it is slow to import

            return PortableCheck(self._pool, self._settings, imports, source)
        self._compilers.on_check(imports)
        return KernelCheck(
            self._pool, self._compilers, self._settings, imports, source, partial=partial
        )


def _states_all(restatement: Document, original: Owner) -> bool:
    """Whether the last theorem has every variable that the original's proof may use."""
    command = restatement.commands[-1]
    if command.failures or len(command.holes) != 1 or not command.holes[0].goals:
        return False
    owner = command.holes[0].owner
    return owner.self_contained and owner.section_size == original.section_size
