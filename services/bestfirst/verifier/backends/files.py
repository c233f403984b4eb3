"""What the worker and the portable backend do alike, on a file that they have loaded."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Opened,
    Question,
    Refutation,
    RunOptions,
    Source,
    State,
    Step,
    Verification,
)
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.loader import Loader, RejectedError
from bestfirst.verifier.backends.stepper import Stepper
from bestfirst.verifier.check.final import FinalCheck
from bestfirst.verifier.document.broken import broken_proofs
from bestfirst.verifier.document.document import Document, Owner
from bestfirst.verifier.document.fill import fill, restated, with_negation
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool


class FileBackend(ABC):
    def __init__(self, pool: Pool, settings: Settings, loader: Loader) -> None:
        self._pool = pool
        self._settings = settings
        self.loader = loader

    @abstractmethod
    def answers(self, source: Source, question: Question) -> bool: ...

    @abstractmethod
    async def final_check(self, source: Source, *, partial: bool = False) -> FinalCheck: ...

    async def open(self, source: Source, only: Sequence[int | str]) -> Opened:
        environment = self.loader.environment_of(source)
        opened = Opened(**environment.trust.model_dump(), fingerprint=environment.fingerprint)
        try:
            document = await self.loader.load(source)
        except RejectedError as error:
            opened.problem, opened.diagnostics = str(error), [error.diagnostic]
            return opened
        opened.has_scores = bool(environment.scores)
        opened.refutes = self.answers(source, "refute")
        opened.holes, opened.commands = document.open_holes(only), document.open_commands()
        opened.problem, opened.misreading = document.problem(only), document.misreading(only)
        opened.broken = broken_proofs(source.text, document)
        opened.diagnostics, opened.excused = document.diagnostics, document.excused
        opened.warnings = [*document.warnings(only), *environment.warnings]
        if environment.header and not (await self.loader.header(source)).header:
            opened.warnings.append(f"The file has no imports, so it got: {environment.header}")
        return opened

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        return await self._stepper(await self.loader.imports(state.source)).run(
            state, tactics, options
        )

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        if not self.answers(state.source, question):
            return {"complete": True} if question == "premises" else None
        return await self._answer(
            await self.loader.imports(state.source), state, question, arguments
        )

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        masked: Mapping[int, BrokenProof],
        *,
        partial: bool = False,
    ) -> Checked:
        check = await self.final_check(source, partial=partial)
        original = document = await self.loader.reload(source)
        if masked:
            broken = {index: proof.text for index, proof in masked.items()}
            text = fill(source.text, document, broken, masked=masked).text
            original = await self.loader.reload(replace(source, text=text))
        return await check.check(document, proofs, masked, original)

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        document = await self.loader.reload(source)
        if not (owner := document.holes[hole][1].owner).self_contained:
            if owner.restatement is None:
                return None
            source = replace(source, text=restated(source.text, owner.restatement))
            document = await self.loader.reload(source)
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
        document = await self.loader.reload(negated)
        if document.commands[-1].failures:
            return None
        last = len(document.holes) - 1
        verdict = (await self.check(negated, {last: found.refutation}, {})).verdicts[last]
        if verdict.rejected or verdict.rests_on or verdict.took:
            return None
        return Refutation(**found.model_dump(), axioms=verdict.axioms)

    async def verify(self, source: Source, proof: str | None) -> Verification:
        environment = self.loader.environment_of(source)
        refusal = partial(
            Verification, valid=False, lean=environment.toolchain.version, check=environment.check
        )
        try:
            if proof is None:
                async with self.loader.reading(source):
                    return await (await self.final_check(source)).verify_file()
            document = await self.loader.load(source)
        except RejectedError as error:
            return refusal(reason=str(error), diagnostics=[error.diagnostic])
        check = await self.final_check(source)
        holes = document.open_holes(())
        if len(holes) != 1:
            reason = f"`proof` needs a source with exactly one `sorry`; it has {len(holes)}."
            reason = document.problem(()) or reason
        elif not (reason := document.problem([holes[0].line]) or holes[0].unsearchable or ""):
            return await check.verify_proof(document, textwrap.dedent(proof.replace("\r\n", "\n")))
        return refusal(reason=reason, diagnostics=document.diagnostics)

    async def _answer(
        self, imports: Imports, state: State, question: Question, arguments: Mapping[str, Any]
    ) -> Any:
        return await self._stepper(imports).ask(state, question, arguments)

    def _stepper(self, imports: Imports) -> Stepper:
        return Stepper(self._pool, self._settings, imports)


def _states_all(restatement: Document, original: Owner) -> bool:
    """Whether the last theorem has every variable that the original's proof may use."""
    command = restatement.commands[-1]
    if command.failures or len(command.holes) != 1 or not command.holes[0].goals:
        return False
    owner = command.holes[0].owner
    return owner.self_contained and owner.section_size == original.section_size
