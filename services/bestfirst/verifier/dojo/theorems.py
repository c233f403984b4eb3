"""One theorem of a traced repository. On an old toolchain this also opens and checks it."""

import re
import textwrap
from dataclasses import dataclass

from pydantic import BaseModel

from bestfirst.core.errors import BadRequestError
from bestfirst.core.settings import Settings
from bestfirst.core.verifier import Checked, Fetched, Opened, OpenHole, Verdict
from bestfirst.verifier.check import Judgement
from bestfirst.verifier.pool import ImportFailedError, Imports, Pool

_PLAIN = (
    "This Lean is too old for the final check. The proof was compiled in a fresh process and its "
    "axioms were audited, but it was not replayed through the kernel apart from the file's code."
)
_AUDIT = re.compile(r"'.*' (?:does not depend on any axioms|depends on axioms: \[(.*)\])\s*", re.S)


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
        return Opened(lean=version, fingerprint=environment.fingerprint, holes=[hole])

    async def check_plainly(self, proof: str) -> Checked:
        place = await self._place()
        text = place.with_proof("\n" + textwrap.indent(proof, "  "))
        request = {"op": "compile", "text": f"{text}\n#print axioms _root_.{self._name}\n"}
        async with self.pool.fresh(self.imports) as process:
            reply = await process.call(request, self.settings.check_seconds)
        errors = [found["data"] for found in reply["messages"] if found["severity"] == "error"]
        last = text.count("\n") + 2
        audits = [
            _AUDIT.fullmatch(m["data"]) for m in reply["messages"] if m["pos"]["line"] == last
        ]
        if reply["code"] or len(audits) != 1 or not audits[0]:
            verdict = Verdict(rejected=errors[0] if errors else "its axioms cannot be audited")
        else:
            axioms = re.findall(r"[^\s,]+", audits[0][1] or "")
            sorries = ["this or an earlier proof"] if "sorryAx" in axioms else []
            verdict = Judgement(name=self._name, axioms=axioms, sorries=sorries).verdict
        text = place.with_proof(" sorry") if verdict.rejected else text
        return Checked(text=text, verdicts={0: verdict}, warnings=[_PLAIN])

    @property
    def _name(self) -> str:
        assert self.imports.theorem
        return self.imports.theorem.full_name

    async def _place(self) -> _Place:
        try:
            async with self.pool.lease(self.imports) as worker:
                reply = await worker.process.call({"op": "describe"}, self.settings.load_seconds)
        except ImportFailedError as error:
            raise BadRequestError(str(error)) from None
        return _Place.model_validate(reply)
