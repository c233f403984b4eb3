"""The backend for a theorem of a traced repository. LeanDojo runs its tactics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    Extracted,
    Opened,
    Question,
    Refutation,
    RunOptions,
    Source,
    State,
    Step,
    Verdict,
    Verification,
)
from bestfirst.core.lean_text.generated import code_refusal
from bestfirst.verifier.backend import Backend
from bestfirst.verifier.backends.dojo.theorems import DojoTheorem
from bestfirst.verifier.backends.stepper import Stepper


@dataclass(frozen=True)
class DojoBackend:
    """LeanDojo cannot answer questions or check a proof, so the toolchain's own backend does."""

    theorem: DojoTheorem
    own: Backend
    is_plain: bool  # there is no worker, so a proof gets only a compile and an audit

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        theorem = self.theorem
        return await Stepper(theorem.pool, theorem.settings, theorem.imports).run(
            state, tactics, options
        )

    async def open(self, source: Source, only: Sequence[int | str]) -> Opened:
        if not self.is_plain:
            return await self.own.open(source, only)
        trust = self.theorem.imports.environment.trust.model_dump(exclude={"check"})
        return (await self.theorem.open()).model_copy(update=trust)

    async def check(
        self,
        source: Source,
        proofs: Mapping[int, str],
        masked: Mapping[int, BrokenProof],
        *,
        partial: bool = False,
    ) -> Checked:
        if not self.is_plain:
            return await self.own.check(source, proofs, masked, partial=partial)
        if reason := code_refusal(proofs[0]):
            return Checked(text=source.text, verdicts={0: Verdict(rejected=reason)})
        return await self.theorem.check_plainly(proofs[0], source.allow_axioms)

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> object:
        return await self.own.ask(state, question, arguments)

    async def warm_up(self, source: Source) -> None:
        await self.own.warm_up(source)

    async def extract(self, source: Source) -> list[Extracted]:
        return await self.own.extract(source)

    async def refute(self, source: Source, hole: int, cases: int) -> Refutation | None:
        return await self.own.refute(source, hole, cases)

    async def verify(self, source: Source, proof: str | None) -> Verification:
        return await self.own.verify(source, proof)
