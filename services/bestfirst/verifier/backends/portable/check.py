"""The final check of the portable backend. `docs/security.md` compares it with the worker's."""

from collections.abc import Collection

from bestfirst.core.contracts.verifier import Source, Verdict, Verification
from bestfirst.core.settings import Settings
from bestfirst.verifier.backends.portable.audit import Audit, Auditor
from bestfirst.verifier.backends.portable.commands import Command, Named
from bestfirst.verifier.backends.portable.refusals import why_no_proof, why_unjudgeable
from bestfirst.verifier.check.final import Attempt, FinalCheck, blame, unfinished
from bestfirst.verifier.check.judgement import SORRY, Axiom, Judgement, kind_by_name
from bestfirst.verifier.document.document import Document
from bestfirst.verifier.document.fill import Filled
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import InputError, RefusedError, retrying


class PortableCheck(FinalCheck):
    def __init__(self, pool: Pool, settings: Settings, imports: Imports, source: Source) -> None:
        super().__init__(settings, imports, source)
        self._pool = pool

    async def verify_file(self) -> Verification:
        try:
            audit = await self._audit(self._text, None, trusts_code=False)
        except InputError as error:
            return self._verification([Verdict(rejected=self._gave_up(error))], None)
        document = audit.document
        if reason := unfinished(document):
            return self._verification([Verdict(rejected=reason)], document)
        verdicts = [
            self._verdict(_judgement(audit, at), document.commands[at], document)
            for at, command in enumerate(audit.text.commands)
            if command.constants
        ]
        return self._verification(verdicts or [Verdict(rejected="it declares nothing")], document)

    async def _attempt(self, document: Document, filled: Filled, unused: list[int]) -> Attempt:
        owners = {index: document.holes[index][0] for index in (*filled.lines, *unused)}
        reasons = {index: why_no_proof(proof) for index, proof in filled.proofs.items()}
        if refused := {at: Verdict(rejected=why, final=True) for at, why in reasons.items() if why}:
            return Attempt(filled.text, None, refused)
        replays = self._imports.environment.toolchain.has_leanchecker
        try:
            audit = await self._audit(filled.text, set(owners.values()), trusts_code=replays)
        except InputError as error:
            verdict = Verdict(rejected=self._gave_up(error), final=isinstance(error, RefusedError))
            return Attempt(filled.text, None, dict.fromkeys(owners, verdict))
        finished = audit.document
        if blamed := blame(
            document, finished, {at: owners[at] for at in filled.lines}, filled.lines
        ):
            return Attempt(filled.text, finished, blamed)
        verdicts = {
            index: self._verdict(_judgement(audit, at), finished.commands[at], finished)
            for index, at in owners.items()
        }
        return Attempt(filled.text, finished, verdicts)

    async def _audit(
        self, text: str, commands: Collection[int] | None, *, trusts_code: bool
    ) -> Audit:
        if reason := why_unjudgeable(self._text, trusts_code=trusts_code):
            raise RefusedError(reason)
        auditor = Auditor(self._pool, self._imports, self._seconds, trusts_code)
        submitted = None if commands is None else self._text
        return await retrying(lambda: auditor.audit(text, commands, submitted))


def _judgement(audit: Audit, at: int) -> Judgement:
    commands = audit.text.commands
    command = commands[at]
    found = Judgement(
        command=at, constants=len(command.constants), error=audit.kernel_error or command.rejected
    )
    used = dict.fromkeys(axiom for constant in command.constants for axiom in constant.axioms)
    for name, own in used:
        kind = kind_by_name(name)
        # `native_decide` adds an axiom to the file. Any that the file writes itself is its own.
        if own and (kind == "standard" or name in audit.text.written):
            kind = "other"
        found.axioms.append(Axiom(name=name, kind=kind, own=own))
    if (SORRY, False) in used:
        near = [audit.document.commands[i] for i in sorted({at, *audit.text.reached_from(at)})]
        found.sorries = [
            name for each in near if each.warns_of_sorry for name in each.names[:1] or ["example"]
        ] or ["a declaration that it uses"]
    if audit.submitted:
        _compare(audit.submitted.commands[at], command, found)
    return found


def _compare(submitted: Command, finished: Command, found: Judgement) -> None:
    """A `where` or `let rec` helper may take variables of the declaration around it."""
    after = {each.name: each for each in finished.named}
    outer = zip(submitted.outer, finished.outer, strict=False)
    helpers = [(each, after.get(each.name)) for each in submitted.helpers]
    if len(submitted.outer) != len(finished.outer):
        found.error = "the proof changes what its command declares"
    for before, now in (*outer, *helpers):
        if now is None or (took := _added_binders(before, now)) is None:
            found.error = f"the proof changes the statement of `{before.name}`"
        elif before in submitted.outer:
            found.took += [name for name in took if name not in found.took]


def _added_binders(before: Named, after: Named) -> list[str] | None:
    """The names by which a statement has grown. None if it has changed in another way."""
    added, rest = [], iter(after.statement)
    for part in before.statement:
        for other in rest:
            if other == part:
                break
            added.append(other[0])
        else:
            return None
    return added if added or before.name == after.name else None
