"""The final check.

A fresh process elaborates the file as submitted and exports its statements. Only then does it see
the finished text, which it compiles and exports too. The checker, which runs none of the file's
code, replays the finished declarations through the kernel and compares the statements.
"""

import functools
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.verifier import BrokenProof, Checked, Source, Verdict, Verification
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.settings import Settings
from bestfirst.verifier.compiler import Compilers, Exports
from bestfirst.verifier.document import Command, Document
from bestfirst.verifier.judgement import Judgement
from bestfirst.verifier.layout import Filled, fill
from bestfirst.verifier.pool import Imports, Pool
from bestfirst.verifier.process import InputError, OverdueError, retrying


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


class FinalCheck:
    def __init__(
        self,
        pool: Pool,
        compilers: Compilers,
        settings: Settings,
        imports: Imports,
        source: Source,
        *,
        partial: bool = False,
    ) -> None:
        self._pool = pool
        self._fresh = functools.partial(compilers.fresh, imports, source, partial=partial)
        self._seconds = settings.check_seconds
        self._imports = imports
        self._text = source.text
        self._allowed = source.allow_axioms

    async def check(
        self, document: Document, proofs: Mapping[int, str], masked: Mapping[int, BrokenProof]
    ) -> Checked:
        """Holes that Lean does not use get a verdict too: that on the command around them."""
        unused = [index for index, (_, hole) in enumerate(document.holes) if hole.unused]
        candidates = _Candidates(dict(proofs))
        # Such a proof has one layout.
        candidates.tried_both |= masked.keys()
        written = functools.partial(fill, self._text, document, masked=masked, restyle=True)
        broken = {index: proof.text for index, proof in masked.items()}
        while candidates.proofs or unused:
            filled = written(candidates.proofs, candidates.cautious)
            attempt = await self._attempt(document, filled, unused)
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
        attempt = await self._attempt(document, fill(self._text, document, {0: proof}), [])
        return self._verification([attempt.verdicts[0]], attempt.finished)

    async def verify_file(self) -> Verification:
        async def compile_file() -> tuple[Document, Exports]:
            async with self._fresh() as (compiler, document):
                return document, await compiler.export(None)

        document = None
        try:
            document, exports = await retrying(compile_file)
            if reason := _unfinished(document):
                return self._verification([Verdict(rejected=reason)], document)
            judgements = await retrying(lambda: self._judge(None, exports))
        except InputError as error:
            return self._verification([Verdict(rejected=self._gave_up(error))], document)
        verdicts = [
            self._verdict(judgement, document.commands[at], document)
            for at, judgement in judgements.items()
            if judgement.constants or judgement.error or document.commands[at].warns_of_sorry
        ]
        return self._verification(verdicts or [Verdict(rejected="it declares nothing")], document)

    def _verification(self, verdicts: list[Verdict], document: Document | None) -> Verification:
        reasons = [verdict.rejected for verdict in verdicts if verdict.rejected]
        reasons += [
            f"`{name}` uses `sorry`. {verdict.concealed or ''}".strip()
            for verdict in verdicts
            for name in verdict.rests_on
        ]
        return Verification(
            valid=not reasons,
            reason=reasons[0] if reasons else None,
            axioms=sorted({axiom for verdict in verdicts for axiom in verdict.axioms}),
            diagnostics=document.diagnostics if document else [],
            warnings=[warning for verdict in verdicts if (warning := verdict.section_warning)],
            lean=self._imports.environment.toolchain.version,
        )

    async def _attempt(self, document: Document, filled: Filled, unused: list[int]) -> Attempt:
        owners = {index: document.holes[index][0] for index in (*filled.lines, *unused)}
        targets = sorted(set(owners.values()))

        async def compile_both() -> tuple[Document, Exports, Document, Exports]:
            async with self._fresh() as (compiler, original):
                require_same_holes(original, document)
                submitted = await compiler.export(targets)
                finished = await compiler.compile(filled.text)
                return original, submitted, finished, await compiler.export(targets)

        try:
            original, submitted, finished, exports = await retrying(compile_both)
            filled_in = {index: owners[index] for index in filled.lines}
            if blamed := _blame(original, finished, filled_in, filled.lines):
                return Attempt(filled.text, finished, blamed)
            judgements = await retrying(lambda: self._judge(submitted, exports))
        except InputError as error:
            verdict = Verdict(rejected=self._gave_up(error))
            return Attempt(filled.text, None, dict.fromkeys(owners, verdict))
        verdicts = {
            index: self._verdict(judgements[at], finished.commands[at], finished)
            for index, at in owners.items()
        }
        return Attempt(filled.text, finished, verdicts)

    def _verdict(self, judgement: Judgement, command: Command, document: Document) -> Verdict:
        verdict = judgement.verdict(self._allowed)
        if command.warns_of_sorry and not verdict.rests_on:  # Lean's word is a second defence
            verdict.rests_on = [f"the command on line {command.first_line}"]
        if not (judgement.constants or verdict.rejected or verdict.rests_on):
            verdict.rejected, verdict.final = "its command declares nothing to check", True
        if verdict.rests_on:
            verdict.concealed = document.concealed_under(command, verdict.rests_on)
        return verdict

    async def _judge(self, submitted: Exports | None, finished: Exports) -> dict[int, Judgement]:
        """By the index of the command."""
        if submitted and _layout(submitted) != _layout(finished):
            changed = "the proof changes which examples there are"
            return {at: Judgement(command=at, error=changed) for at in _layout(submitted)[0]}
        judgements: dict[int, Judgement] = {}
        async with self._pool.lease(replace(self._imports, program="checker")) as checker:
            for number, group in enumerate(finished):
                request = {"submitted": submitted[number] if submitted else None, "finished": group}
                for row in await checker.process.call({"op": "judge", **request}, self._seconds):
                    found = Judgement.model_validate(row)
                    known = judgements.get(found.command)
                    judgements[found.command] = known.joined(found) if known else found
        return judgements

    def _gave_up(self, error: InputError) -> str:
        if isinstance(error, OverdueError):
            return f"the check took more than {self._seconds:g} s (check_seconds)"
        return str(error)


def _layout(exports: Exports) -> list[Collection[int]]:
    """The commands of each environment. The first environment has them all."""
    return [[command[0] for command in group["commands"]] for group in exports]


def _unfinished(document: Document) -> str | None:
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


def require_same_holes(fresh: Document, shared: Document) -> None:
    """A shared worker may have run other people's code. Its account must match the fresh one."""

    def places(document: Document) -> object:
        holes = [(at, hole.model_dump(exclude={"goals", "keys"})) for at, hole in document.holes]
        return holes, [bool(command.failures) for command in document.commands], document.completion

    if places(fresh) != places(shared):
        raise UnavailableError("The file does not elaborate the same way twice.")


def _blame(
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
