"""The final check.

A fresh process elaborates the file as submitted and exports its statements. Only then does it see
the finished text, which it compiles and exports too. The checker, which runs none of the file's
code, replays both through the kernel and compares them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from bestfirst.core.errors import UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.core.verifier import Checked, Verdict, Verification
from bestfirst.verifier.document import BOM, Document, describe
from bestfirst.verifier.layout import fill
from bestfirst.verifier.pool import Imports, Pool
from bestfirst.verifier.process import DiedError, LeanProcess, OverdueError, RefusedError

ALLOWED_AXIOMS = frozenset({"propext", "Classical.choice", "Quot.sound"})
_SORRY = "sorryAx"


class Judgement(BaseModel):
    name: str
    error: str | None = None
    axioms: list[str] = []
    sorries: list[str] = []
    gained_instance: bool = False

    @property
    def verdict(self) -> Verdict:
        extra = sorted(set(self.axioms) - ALLOWED_AXIOMS - {_SORRY})
        rejected = self.error or (f"it rests on the axiom `{extra[0]}`" if extra else None)
        return Verdict(rejected=rejected, axioms=sorted(self.axioms), rests_on=self.sorries)


@dataclass(frozen=True)
class Attempt:
    text: str
    finished: Document | None
    verdicts: dict[int, Verdict]  # all of them, or else only those that were rejected
    warnings: list[str]

    @property
    def rejected(self) -> dict[int, Verdict]:
        return {index: verdict for index, verdict in self.verdicts.items() if verdict.rejected}


class FinalCheck:
    def __init__(self, pool: Pool, settings: Settings, imports: Imports, text: str) -> None:
        self._pool = pool
        self._seconds = settings.check_seconds
        self._imports = imports
        self._text = text

    async def check(self, document: Document, proofs: Mapping[int, str]) -> Checked:
        """A rejected proof is tried once more in a cautious layout, and then taken out."""
        remaining = dict(proofs)
        cautious: set[int] = set()
        dropped: dict[int, Verdict] = {}
        while remaining:
            attempt = await self._attempt(document, remaining, cautious)
            if not attempt.rejected:
                verdicts = dropped | attempt.verdicts
                return Checked(text=attempt.text, verdicts=verdicts, warnings=attempt.warnings)
            for index, verdict in attempt.rejected.items():
                if index in cautious:
                    dropped[index] = verdict
                    del remaining[index]
                cautious.add(index)
        return Checked(text=self._text, verdicts=dropped)

    async def verify_proof(self, document: Document, proof: str) -> Verification:
        attempt = await self._attempt(document, {0: proof}, set())
        return self._verification([attempt.verdicts[0]], attempt.finished)

    async def verify_file(self) -> Verification:
        try:
            async with self._pool.fresh(self._imports) as compiler:
                document, exports = await self._compile(compiler, self._text, None)
        except (DiedError, OverdueError, RefusedError) as error:
            return self._verification([Verdict(rejected=self._gave_up(error))], None)
        errors = [error for command in document.commands for error in command.errors]
        if errors or document.completion:
            reason = describe(errors[0]) if errors else "the last statement has no proof"
            return self._verification([Verdict(rejected=reason)], document)
        judgements = await self._judge({}, exports)
        verdicts = [found.verdict for group in judgements.values() for found in group.values()]
        return self._verification(verdicts or [Verdict(rejected="it declares nothing")], document)

    def _verification(self, verdicts: list[Verdict], document: Document | None) -> Verification:
        reasons = [verdict.rejected for verdict in verdicts if verdict.rejected]
        reasons += [f"`{name}` uses `sorry`" for verdict in verdicts for name in verdict.rests_on]
        return Verification(
            valid=not reasons,
            reason=reasons[0] if reasons else None,
            axioms=sorted({axiom for verdict in verdicts for axiom in verdict.axioms}),
            diagnostics=document.diagnostics if document else [],
            lean=self._imports.environment.toolchain.version,
        )

    async def _attempt(
        self, document: Document, proofs: Mapping[int, str], cautious: set[int]
    ) -> Attempt:
        filled = fill(self._text, document, proofs, cautious)
        holes = document.holes
        owners = {index: holes[index][0] for index in proofs}
        targets = sorted(set(owners.values()))
        async with self._pool.fresh(self._imports) as compiler:
            original, submitted = await self._compile(compiler, self._text, targets, final=False)
            if _shape(original) != _shape(document):
                raise UnavailableError("The file does not elaborate the same way twice.")
            try:
                finished, exports = await self._compile(compiler, filled.text, targets)
            except (DiedError, OverdueError, RefusedError) as error:
                verdict = Verdict(rejected=self._gave_up(error))
                return Attempt(filled.text, None, dict.fromkeys(proofs, verdict), [])
        if blamed := _blame(original, finished, owners, filled.lines):
            return Attempt(filled.text, finished, blamed, [])
        judgements = await self._judge(submitted, exports)
        verdicts, warnings = {}, {}
        for index, at in owners.items():
            hole = holes[index][1]
            judgement = judgements.get(str(at), {}).get(hole.name) or judgements["named"].get(
                hole.name, Judgement(name=hole.name, error="its declaration cannot be checked")
            )
            verdicts[index] = judgement.verdict
            if judgement.gained_instance:
                warnings[at] = f"The proof makes `{hole.display_name}` take a section's instance."
        return Attempt(filled.text, finished, verdicts, list(warnings.values()))

    async def _compile(
        self, compiler: LeanProcess, text: str, targets: list[int] | None, *, final: bool = True
    ) -> tuple[Document, dict[str, Any]]:
        request = {"op": "open", "file": "", "text": text.removeprefix(BOM), "async": final}
        document = Document.model_validate(await compiler.call(request, self._seconds))
        request = {"op": "export", "file": "", "commands": targets}
        return document, await compiler.call(request, self._seconds)

    async def _judge(
        self, submitted: dict[str, Any], finished: dict[str, Any]
    ) -> dict[str, dict[str, Judgement]]:
        judgements = {}
        async with self._pool.lease(replace(self._imports, program="checker")) as checker:
            for group in (submitted or finished).keys() & finished.keys():
                request = {"submitted": submitted.get(group), "finished": finished[group]}
                rows = await checker.process.call({"op": "judge", **request}, self._seconds)
                judgements[group] = {row["name"]: Judgement.model_validate(row) for row in rows}
        return {"named": {}} | judgements

    def _gave_up(self, error: UnavailableError) -> str:
        if isinstance(error, OverdueError):
            return f"compiling took more than {self._seconds:g} s (check_seconds)"
        return str(error)


def _shape(document: Document) -> object:
    """A shared worker may have run other people's code. Its account must match the fresh one."""
    places = [(at, hole.model_dump(exclude={"goals"})) for at, hole in document.holes]
    return places, [bool(command.errors) for command in document.commands], document.completion


def _blame(
    original: Document, finished: Document, owners: Mapping[int, int], lines: Mapping[int, range]
) -> dict[int, Verdict]:
    """The proofs that keep the finished text from compiling, by the first new error."""
    for at, command in enumerate(finished.commands):
        was_broken = at < len(original.commands) and original.commands[at].errors
        if command.errors and (at in owners.values() or not was_broken):
            nearest = max((owner for owner in owners.values() if owner <= at), default=at)
            near = [index for index, owner in owners.items() if owner == nearest] or list(owners)
            error = command.errors[0]
            within = [index for index in near if error.line in lines[index]]
            return dict.fromkeys(within or near, Verdict(rejected=describe(error)))
    if len(finished.commands) != len(original.commands):
        return dict.fromkeys(owners, Verdict(rejected="the proof contains a command"))
    if finished.completion and len(original.holes) - 1 in owners:
        return {len(original.holes) - 1: Verdict(rejected="the proof is empty")}
    return {}
