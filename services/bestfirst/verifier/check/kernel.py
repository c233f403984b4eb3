"""The final check of the worker backend.

A fresh process elaborates the file as submitted and exports its statements. Only then does it see
the finished text, which it compiles and exports too. The checker, which runs none of the file's
code, replays the finished declarations through the kernel and compares the statements.
"""

import functools
from collections.abc import Collection
from dataclasses import replace

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.verifier import Source, Verdict, Verification
from bestfirst.core.settings import Settings
from bestfirst.verifier.check.compiler import Compilers, Exports
from bestfirst.verifier.check.final import Attempt, FinalCheck, blame, unfinished
from bestfirst.verifier.check.judgement import Judgement
from bestfirst.verifier.document.document import Document
from bestfirst.verifier.document.fill import Filled
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import InputError, retrying


class KernelCheck(FinalCheck):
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
        super().__init__(settings, imports, source)
        self._pool = pool
        self._fresh = functools.partial(compilers.fresh, imports, source, partial=partial)

    async def verify_file(self) -> Verification:
        async def compile_file() -> tuple[Document, Exports]:
            async with self._fresh() as (compiler, document):
                return document, await compiler.export(None)

        document = None
        try:
            document, exports = await retrying(compile_file)
            if reason := unfinished(document):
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

    async def _attempt(self, document: Document, filled: Filled, unused: list[int]) -> Attempt:
        owners = {index: document.holes[index][0] for index in (*filled.lines, *unused)}
        targets = sorted(set(owners.values()))

        async def compile_both() -> tuple[Document, Exports, Document, Exports]:
            async with self._fresh() as (compiler, original):
                require_same_holes(original, document)
                submitted = await compiler.export(targets)
                finished = await compiler.compile(filled.text, filled.generated)
                return original, submitted, finished, await compiler.export(targets)

        try:
            original, submitted, finished, exports = await retrying(compile_both)
            filled_in = {index: owners[index] for index in filled.lines}
            if blamed := blame(original, finished, filled_in, filled.lines):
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


def _layout(exports: Exports) -> list[Collection[int]]:
    """The commands of each environment. The first environment has them all."""
    return [[command[0] for command in group["commands"]] for group in exports]


def require_same_holes(fresh: Document, shared: Document) -> None:
    """A shared worker may have run other people's code. Its account must match the fresh one."""

    def places(document: Document) -> object:
        holes = [(at, hole.model_dump(exclude={"goals", "keys"})) for at, hole in document.holes]
        return holes, [bool(command.failures) for command in document.commands], document.completion

    if places(fresh) != places(shared):
        raise UnavailableError("The file does not elaborate the same way twice.")
