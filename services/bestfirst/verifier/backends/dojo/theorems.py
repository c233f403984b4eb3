"""One theorem of a traced repository. On an old toolchain this also opens and checks it."""

import textwrap
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.verifier import Checked, Fetched, Opened, OpenHole, Verdict
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.portable.audit import listed_axioms
from bestfirst.verifier.check.judgement import SORRY, Axiom, Judgement, kind_by_name
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import retrying

_PLAIN = (
    "This Lean is too old for the final check. The proof was compiled in a fresh process and its "
    "axioms were audited, but it was not replayed through the kernel apart from the file's code."
)


class _Place(BaseModel):
    before: str
    after: str
    goal: str

    @property
    def line(self) -> int:
        return self.before.count("\n") + 1

    def with_proof(self, proof: str) -> str:
        return f"{self.before}by{proof}{self.after}"


@dataclass(frozen=True)
class DojoTheorem:
    pool: Pool
    settings: Settings
    imports: Imports

    async def fetch(self) -> Fetched:
        place = await self._place()
        return Fetched(text=place.with_proof(" sorry"), line=place.line)

    async def open(self) -> Opened:
        place, environment = await self._place(), self.imports.environment
        column = len(place.before.rpartition("\n")[2]) + len("by ")
        hole = OpenHole(
            name=self._name,
            line=place.line,
            column=column,
            end_line=place.line,
            end_column=column + len("sorry"),
            goals={0: place.goal},
            selected=True,
            unsearchable=None,
        )
        version = environment.toolchain.version
        return Opened(
            lean=version, check="audit", fingerprint=environment.fingerprint, holes=[hole]
        )

    async def check_plainly(self, proof: str, allowed: Collection[str]) -> Checked:
        place = await self._place()
        text = place.with_proof("\n" + textwrap.indent(proof, "  "))
        request = {"op": "compile", "text": f"{text}\n#print axioms _root_.{self._name}\n"}

        async def compile_text() -> Any:
            async with self.pool.fresh(self.imports) as process:
                return await process.call(request, self.settings.check_seconds)

        reply = await retrying(compile_text)
        errors = [found["data"] for found in reply["messages"] if found["severity"] == "error"]
        last = text.count("\n") + 2
        audits = [listed_axioms(m["data"]) for m in reply["messages"] if m["pos"]["line"] == last]
        if reply["code"] or len(audits) != 1 or (names := audits[0]) is None:
            verdict = Verdict(rejected=errors[0] if errors else "its axioms cannot be audited")
        else:
            sorries = ["this or an earlier proof"] if SORRY in names else []
            axioms = [Axiom(name=name, kind=kind_by_name(name)) for name in names]
            verdict = Judgement(command=0, axioms=axioms, sorries=sorries).verdict(allowed)
        text = place.with_proof(" sorry") if verdict.rejected else text
        return Checked(text=text, verdicts={0: verdict}, warnings=[_PLAIN])

    @property
    def _name(self) -> str:
        assert self.imports.theorem
        return self.imports.theorem.full_name

    async def _place(self) -> _Place:
        async def describe() -> Any:
            async with self.pool.lease(self.imports) as worker:
                return await worker.process.call({"op": "describe"}, self.settings.load_seconds)

        try:
            return _Place.model_validate(await retrying(describe))
        except ImportFailedError as error:
            raise BadRequestError(str(error)) from None
