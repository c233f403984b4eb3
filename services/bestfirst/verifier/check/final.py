"""What the final check does on both backends: it decides which proofs stand, in which layout."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bestfirst.core.contracts.verifier import BrokenProof, Checked, Source, Verdict, Verification
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.generated import code_refusal
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.core.settings import Settings
from bestfirst.verifier.check.judgement import Judgement
from bestfirst.verifier.check.unchanged import lost_declaration, swallowed
from bestfirst.verifier.document.auto_bound import number_set_problem, typo_warnings
from bestfirst.verifier.document.document import Command, Document
from bestfirst.verifier.document.fill import Filled, fill
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.process import InputError, OverdueError

_CHANGED = "is no longer what was submitted"  # the words of `Check/Compare.lean`
_STATE_IT = "If the proof needs a variable of the section, write it as an argument."


@dataclass(frozen=True)
class Attempt:
    text: str
    finished: Document | None
    verdicts: dict[int, Verdict]  # all of them, or else only those that were rejected


@dataclass
class _Candidates:
    """The proofs that are still in the running, and how each is laid out."""

    proofs: dict[int, str]
    cautious: set[int] = field(default_factory=set)
    tried_both: set[int] = field(default_factory=set)
    dropped: dict[int, Verdict] = field(default_factory=dict)

    def revise(self, verdicts: Mapping[int, Verdict], document: Document) -> bool:
        """Choose what to try next. False if the verdicts stand.

        A proof that is rejected, or takes a hypothesis from its section, is tried in the cautious
        layout, which clears those hypotheses. If that is no better, the first outcome stands.
        """
        changed = False
        for index in verdicts.keys() & self.proofs.keys():
            verdict, owner = verdicts[index], document.holes[index][1].owner
            needless = bool(set(verdict.took) & set(owner.unstated))
            if verdict.rejected and index in self.cautious and index not in self.dropped:
                self.cautious.remove(index)  # it needs the hypothesis after all
            elif verdict.rejected and (index in self.tried_both or verdict.final):
                self.dropped.setdefault(index, verdict)
                del self.proofs[index]
            elif verdict.rejected or (needless and index not in self.tried_both):
                self.dropped |= {index: verdict} if verdict.rejected else {}
                self.cautious.add(index)
                self.tried_both.add(index)
            else:
                continue
            changed = True
        return changed


class FinalCheck(ABC):
    def __init__(self, settings: Settings, imports: Imports, source: Source) -> None:
        self._seconds = settings.check_seconds
        self._imports = imports
        self._text = source.text
        self._allowed = source.allow_axioms
        self._avoid = source.avoid

    async def check(
        self,
        document: Document,
        proofs: Mapping[int, str],
        masked: Mapping[int, BrokenProof],
        original: Document,
    ) -> Checked:
        """Holes that Lean does not use get a verdict too: that on the command around them.

        The `original` is the document of the user's text, which has no masks.
        """
        unused = [index for index, (_, hole) in enumerate(document.holes) if hole.unused]
        refused = {
            index: verdict
            for index, proof in proofs.items()
            if (verdict := self._refusal(original, masked.get(index), proof))
        }
        left = {index: proof for index, proof in proofs.items() if index not in refused}
        candidates = _Candidates(left, dropped=refused)
        # Such a proof has one layout.
        candidates.tried_both |= masked.keys()
        written = functools.partial(fill, self._text, document, masked=masked, restyle=True)
        broken = {index: proof.text for index, proof in masked.items()}
        while candidates.proofs or unused:
            filled = written(candidates.proofs, candidates.cautious)
            attempt = await self._attempt(document, filled, unused)
            for index in attempt.verdicts.keys() & candidates.proofs.keys():
                self._review(attempt, index, document, original, masked.get(index))
            if not candidates.revise(attempt.verdicts, document):
                verdicts = candidates.dropped | attempt.verdicts
                text = written(broken | candidates.proofs, candidates.cautious).text
                checked = Checked(text=text, verdicts=verdicts, error=_error_left(attempt))
                checked.with_sorries = attempt.text if attempt.text != text else None
                checked.warnings = _new_warnings(document, attempt)
                return checked
        text, with_sorries = written(broken).text, self._text if masked else None
        return Checked(text=text, verdicts=candidates.dropped, with_sorries=with_sorries)

    async def verify_proof(self, document: Document, proof: str) -> Verification:
        filled = replace(fill(self._text, document, {0: proof}), generated=None)
        attempt = await self._attempt(document, filled, [])
        self._review(attempt, 0, document, document, None)
        return self._verification([attempt.verdicts[0]], attempt.finished)

    @abstractmethod
    async def verify_file(self) -> Verification: ...

    @abstractmethod
    async def _attempt(self, document: Document, filled: Filled, unused: list[int]) -> Attempt:
        """Compile and judge one finished text."""

    def _refusal(
        self, original: Document, broken: BrokenProof | None, proof: str
    ) -> Verdict | None:
        """The verdict on a proof that is not even compiled."""
        if broken and (reason := swallowed(original, broken, proof)):
            return Verdict(rejected=reason, final=True)
        if self._imports.environment.programs:  # the worker finds code by its syntax
            return None
        reason = code_refusal(proof, broken.text if broken else "")
        return Verdict(rejected=reason) if reason else None

    def _review(
        self,
        attempt: Attempt,
        index: int,
        document: Document,
        original: Document,
        broken: BrokenProof | None,
    ) -> None:
        """Reject a proof that Lean accepts, if it changes the file or rests on a false theorem."""
        verdict, (at, hole) = attempt.verdicts[index], document.holes[index]
        if verdict.rejected and verdict.rejected.endswith(_CHANGED):  # as a structure's does
            advised = f"{verdict.rejected}. {_STATE_IT}"
            attempt.verdicts[index] = verdict.model_copy(update={"rejected": advised})
        if verdict.rejected or not attempt.finished:
            return
        # The theorem's own other holes are nothing that this proof uses.
        finished = attempt.finished.commands[at]
        own = hole.name if finished.warns_of_sorry or finished.holes else None
        false = [name for name in verdict.rests_on if name in self._avoid and name != own]
        # A variable that the broken proof names is part of the signature that its author meant.
        meant = {t.text.partition(".")[0] for t in tokens_of(broken.text)} if broken else set()
        took = [] if hole.owner.is_example else [n for n in verdict.took if n not in meant]
        reason = None
        if false:
            reason = f"it rests on `{false[0]}`, which is false"
        elif took:
            names = ", ".join(f"`{name}`" for name in took)
            reason = (
                f"it uses {names} from the section, which would change the signature of "
                f"`{hole.owner.name}`. {_STATE_IT}"
            )
        elif broken:
            lines = broken.line, broken.end[0]
            around = [c for c in original.commands if c.first_line <= lines[1]]
            around = [c for c in around if c.last_line >= lines[0]]
            reason = lost_declaration(around, attempt.finished)
        else:
            reason = lost_declaration([document.commands[at]], attempt.finished)
        if reason:
            attempt.verdicts[index] = Verdict(rejected=reason)
        elif not hole.owner.is_example:
            attempt.verdicts[index] = verdict.model_copy(update={"took": []})

    def _verification(self, verdicts: list[Verdict], document: Document | None) -> Verification:
        auto_bound, environment = document.auto_bound if document else [], self._imports.environment
        reasons = [problem] if (problem := number_set_problem(auto_bound)) else []
        reasons += [verdict.rejected for verdict in verdicts if verdict.rejected]
        reasons += [
            f"`{name}` uses `sorry`. {verdict.concealed or ''}".strip()
            for verdict in verdicts
            for name in verdict.rests_on
        ]
        warnings = [warning for verdict in verdicts if (warning := verdict.section_warning)]
        return Verification(
            valid=not reasons,
            reason=reasons[0] if reasons else None,
            axioms=sorted({axiom for verdict in verdicts for axiom in verdict.axioms}),
            diagnostics=document.diagnostics if document else [],
            warnings=[*warnings, *typo_warnings(auto_bound)],
            lean=environment.toolchain.version,
            check=environment.check,
        )

    def _verdict(self, judgement: Judgement, command: Command, document: Document) -> Verdict:
        verdict = judgement.verdict(self._allowed)
        if command.warns_of_sorry and not verdict.rests_on:  # Lean's word is a second defence
            verdict.rests_on = [f"the command on line {command.first_line}"]
        if not (judgement.constants or verdict.rejected or verdict.rests_on):
            verdict.rejected, verdict.final = "its command declares nothing to check", True
        if verdict.rests_on:
            verdict.concealed = document.concealed_under(command, verdict.rests_on)
        return verdict

    def _gave_up(self, error: InputError) -> str:
        if isinstance(error, OverdueError):
            return f"the check took more than {self._seconds:g} s (check_seconds)"
        return str(error)


def unfinished(document: Document) -> str | None:
    if errors := [error for command in document.commands for error in command.errors]:
        return errors[0].summary
    if document.completion:
        return "the last statement has no proof"
    if waiting := [command for command in document.commands if command.waits_for_holes]:
        return f"line {waiting[0].first_line} evaluates a definition that uses `sorry`"
    return None


def _error_left(attempt: Attempt) -> Diagnostic | None:
    commands = attempt.finished.commands if attempt.finished else []
    return next((error for command in commands for error in command.failures), None)


def _new_warnings(original: Document, attempt: Attempt) -> list[str]:
    """What Lean and the project's linters say of the filled commands, and did not say before."""
    commands = attempt.finished.commands if attempt.finished else []
    return [
        f"Line {found.line} of the result: {found.message.partition(chr(10) * 2)[0]}"
        for before, after in zip(original.commands, commands, strict=False)
        for found in after.diagnostics
        if before.holes and found.severity == "warning"
        if found.message not in {old.message for old in before.diagnostics}
    ]


def blame(
    original: Document, finished: Document, owners: Mapping[int, int], lines: Mapping[int, range]
) -> dict[int, Verdict]:
    """The proofs that keep the finished text from compiling, by the first new error."""
    for at, command in enumerate(finished.commands):
        was_broken = at < len(original.commands) and original.commands[at].failures
        if command.failures and (at in owners.values() or not was_broken):
            nearest = max((owner for owner in owners.values() if owner <= at), default=at)
            near = [index for index, owner in owners.items() if owner == nearest] or list(owners)
            error = command.failures[0]
            within = [index for index in near if error.line in lines[index]]
            return dict.fromkeys(within or near, Verdict(rejected=error.summary))
    if len(finished.commands) != len(original.commands):
        return dict.fromkeys(owners, Verdict(rejected="the proof contains a command"))
    if finished.completion and len(original.holes) - 1 in owners:
        return {len(original.holes) - 1: Verdict(rejected="the proof is empty")}
    return {}
