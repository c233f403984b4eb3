"""The final check of the portable backend. `docs/security.md` compares it with the worker's."""

import re

from bestfirst.core.contracts.verifier import Source, Verdict, Verification
from bestfirst.core.lean_text.tokens import OPENING, tokens_of
from bestfirst.core.runtime.tasks import each_of
from bestfirst.core.settings import Settings
from bestfirst.verifier.check import Attempt, FinalCheck, blame, unfinished
from bestfirst.verifier.document import Document
from bestfirst.verifier.judgement import SORRY, Axiom, Judgement, kind_by_name
from bestfirst.verifier.layout import Filled
from bestfirst.verifier.pool import Imports, Pool
from bestfirst.verifier.portable.audit import Audit, Auditor
from bestfirst.verifier.portable.reading import Text, why_unauditable
from bestfirst.verifier.portable.refusals import why_no_proof, why_unjudgeable
from bestfirst.verifier.process import InputError, retrying

# What could hide in a declaration that `#print axioms` does not see all of.
_SUSPECT = re.compile(
    r"\b(?:sorry\w*|admit|stop|native\w*|bv_decide|bv_check|ofReduce\w+)\b|apply\?"
)
_HIDES_WARNINGS = re.compile(r"warn\.sorry|#guard_msgs")


class PortableCheck(FinalCheck):
    def __init__(self, pool: Pool, settings: Settings, imports: Imports, source: Source) -> None:
        super().__init__(settings, imports, source)
        self._auditor = Auditor(pool, imports, settings.check_seconds)

    async def verify_file(self) -> Verification:
        if reason := why_unjudgeable(self._text, trusts_code=False):
            return self._verification([Verdict(rejected=reason)], None)
        try:
            audit = await retrying(lambda: self._auditor.audit(self._text, None, whole=True))
        except InputError as error:
            return self._verification([Verdict(rejected=self._gave_up(error))], None)
        document = audit.document
        if reason := unfinished(document) or _unseen(audit.text):
            return self._verification([Verdict(rejected=reason)], document)
        verdicts = [
            self._verdict(_judgement(audit, at), command, document)
            for at, command in enumerate(document.commands)
            if audit.names[at] or command.warns_of_sorry
        ]
        return self._verification(verdicts or [Verdict(rejected="it declares nothing")], document)

    async def _attempt(self, document: Document, filled: Filled, unused: list[int]) -> Attempt:
        owners = {index: document.holes[index][0] for index in (*filled.lines, *unused)}
        replays = self._imports.environment.toolchain.has_leanchecker
        if reason := why_unjudgeable(self._text, trusts_code=replays):
            return Attempt(
                filled.text, None, dict.fromkeys(owners, Verdict(rejected=reason, final=True))
            )
        reasons = {index: why_no_proof(proof) for index, proof in filled.proofs.items()}
        if refused := {at: Verdict(rejected=why, final=True) for at, why in reasons.items() if why}:
            return Attempt(filled.text, None, refused)
        audits: dict[bool, Audit] = {}

        async def audit(whole: bool) -> None:
            text, targets = filled.text if whole else self._text, set(owners.values())
            audits[whole] = await retrying(lambda: self._auditor.audit(text, targets, whole=whole))

        try:
            await each_of(audit, [True, False], 2)
        except InputError as error:
            return Attempt(
                filled.text, None, dict.fromkeys(owners, Verdict(rejected=self._gave_up(error)))
            )
        finished = audits[True].document
        if blamed := blame(
            document, finished, {at: owners[at] for at in filled.lines}, filled.lines
        ):
            return Attempt(filled.text, finished, blamed)
        verdicts = {
            index: self._verdict(
                _judgement(audits[True], at, audits[False]), finished.commands[at], finished
            )
            for index, at in owners.items()
        }
        return Attempt(filled.text, finished, verdicts)


def _unseen(text: Text) -> str | None:
    """Of a whole file: a part that the audit would not vouch for."""
    for command in text.commands:
        audited = command.declarations and not any(map(why_unauditable, command.declarations))
        source = text.body[command.start : command.stop]
        is_suspect = _SUSPECT.search(source) or _HIDES_WARNINGS.search(text.body)
        if not audited and command.declarations and is_suspect:
            line = text.lines.position(command.start)[0]
            return f"the portable check cannot list the axioms of line {line}"
    return None


def _judgement(audit: Audit, at: int, submitted: Audit | None = None) -> Judgement:
    names, commands = audit.names[at], audit.text.commands
    found = Judgement(command=at, constants=len(names), error=audit.kernel_error)
    if missing := [name for name in names if name not in audit.axioms]:
        found.error = found.error or f"the axioms of `{missing[0]}` cannot be audited"
        return found
    declared = (each for command in commands for each in command.declarations)
    own = {each.name for each in declared if each.keyword == "axiom"}
    used = dict.fromkeys(axiom for name in names for axiom in audit.axioms[name])
    found.axioms = [
        Axiom(name=n, kind="other" if n in own else kind_by_name(n), own=n in own) for n in used
    ]
    if SORRY in used:
        near = [
            audit.document.commands[each] for each in sorted({at, *audit.text.reached_from(at)})
        ]
        found.sorries = [
            name for each in near if each.warns_of_sorry for name in each.names or ["example"]
        ]
        found.sorries = found.sorries or ["a declaration that it uses"]
    for name in names if submitted else ():
        assert submitted
        took = _added_binders(submitted.statements.get(name), audit.statements.get(name))
        if took is None:
            found.error = f"the proof changes the statement of `{name}`"
        found.took += took or []
    return found


def _added_binders(before: str | None, after: str | None) -> list[str] | None:
    """The names by which a signature has grown. None if it has changed in another way."""
    if before is None or after is None:
        return None
    (old, statement), (new, same) = _signature(before), _signature(after)
    rest = iter(new)
    if statement != same or not all(binder in rest for binder in old):
        return None
    return [name for name, kind in new if (name, kind) not in old]


def _signature(text: str) -> tuple[list[tuple[str, list[str]]], list[str]]:
    """Each binder's name and type, and the words after the colon."""
    tokens = tokens_of(re.sub(r"^\S*?\.\{.*?\}", "name", text))
    colon = next((at for at, t in enumerate(tokens) if t.text == ":" and not t.depth), 0)
    starts = [at for at, t in enumerate(tokens[:colon]) if t.text in OPENING and not t.depth]
    binders = []
    for start, stop in zip(starts, [*starts[1:], colon], strict=False):
        words = [token.text for token in tokens[start + 1 : stop]]
        cut = words.index(":") if ":" in words else 0
        binders += [(name, words[cut:]) for name in words[:cut] or ["an instance"]]
    return binders, [token.text for token in tokens[colon:]]
