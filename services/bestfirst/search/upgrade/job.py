"""The steps that an upgrade adds to a job, before its search and after it."""

from collections.abc import Mapping
from dataclasses import replace

from bestfirst.core.contracts.jobs import NO_HOLES, HoleStatus, JobStatus, ProveRequest, Report
from bestfirst.core.contracts.verifier import BrokenProof, Opened, Source, Verifier
from bestfirst.search.repair.masks import Masked, open_masked
from bestfirst.search.upgrade import leftovers
from bestfirst.search.upgrade.editor import Editor
from bestfirst.search.upgrade.file import File, Replacement

_BY_OPTION = "option"


class Upgrade:
    def __init__(self, verifier: Verifier, request: ProveRequest, report: Report) -> None:
        self._verifier = verifier
        self._request = request
        self._report = report
        self._problem: str | None = None  # an error outside the proofs that stays
        self.text = request.source or ""  # with the edits

    async def open(self, source: Source) -> Masked:
        """Makes the edits outside proofs, and opens the holes that no other error blocks."""
        editor = Editor(self._verifier, source, self._request.renamed)
        await editor.upgrade(only := self._request.only)
        self._report.edits, self.text = editor.edits, editor.source.text
        self._report.edited = self.text if editor.edits else None
        masked = await open_masked(self._verifier, editor.source, only)
        opened = masked.opened
        if opened.problem and any(each.severity == "error" for each in opened.diagnostics):
            self._problem = opened.problem
            opened.warnings += await leftovers.candidates(self._verifier, masked.source, opened)
            if lines := leftovers.workable_lines(masked.source.text, opened):
                first = await self._verifier.open(editor.source)
                masked.opened = await self._verifier.open(masked.source, lines)
                masked.opened.diagnostics, masked.opened.warnings = (
                    first.diagnostics,
                    opened.warnings,
                )
        return masked

    async def without_search(self, source: Source, opened: Opened) -> JobStatus:
        """The verdict on a text that has no hole to work on."""
        report = self._report
        if not (report.edits or self._problem) or not opened.commands:
            return JobStatus.INVALID
        report.result = self.text
        if self._problem:
            report.result_with_sorries = await leftovers.admitted(self._verifier, source)
        if report.detail != NO_HOLES:
            return JobStatus.INVALID
        report.detail, report.diagnostics = (
            None,
            [d for d in report.diagnostics if d.message != NO_HOLES],
        )
        return JobStatus.PROVED

    async def with_options(
        self, source: Source, broken: Mapping[int, BrokenProof]
    ) -> tuple[Source, dict[int, BrokenProof]] | None:
        """Gives back its old proof to each hole that is still broken, and compiles under an option.

        The masked source then has those options, and its broken proofs have moved down.
        """
        report = self._report
        left = [at for at in broken if report.holes[at].status is HoleStatus.NOT_PROVED]
        left = [at for at in left if broken[at].error and "nknown" not in str(broken[at].error)]
        if not (left and report.result) or any(hole.lemmas for hole in report.holes):
            return None
        file = File(source.text, await self._verifier.open(source))
        owners = {
            at: number
            for at in left
            for number, each in enumerate(file.commands)
            if each.opened.line <= broken[at].line <= each.opened.end_line
        }
        editor = Editor(self._verifier, replace(source, text=report.result), {})
        if not (lines := await editor.options_for(sorted(set(owners.values())))):
            return None
        firsts = {number: file.commands[number].opened.line for number in lines}

        def moved(line: int) -> int:
            return line + sum(first <= line for first in firsts.values())

        for edit in report.edits:
            edit.line = moved(edit.line)
        for edit, number in zip(editor.edits, sorted(lines), strict=True):
            edit.line = moved(firsts[number]) - 1
        report.edits = sorted([*report.edits, *editor.edits], key=lambda edit: edit.line)
        for at, hole in enumerate(report.holes):
            hole.line, hole.end_line = moved(hole.line), moved(hole.end_line)
            if owners.get(at) in lines and hole.repair:
                hole.status, hole.reason, hole.found_by = HoleStatus.FOUND, None, [_BY_OPTION]
                hole.proof = hole.repair.replacement = hole.repair.original
                hole.open_goals, hole.open_steps, hole.partial_proof = [], [], None
        for each in report.diagnostics:
            each.line, each.end_line = moved(each.line), each.end_line and moved(each.end_line)
        rows = self.text.removeprefix("\ufeff").split("\n")
        for number, first in firsts.items():
            rows[first - 1] = lines[number] + rows[first - 1]
        report.edited = "\ufeff" * self.text.startswith("\ufeff") + "\n".join(rows)
        starts = {number: file.commands[number].start for number in lines}
        text = file.with_replacements(Replacement(starts[n], starts[n], lines[n]) for n in lines)
        proofs = {
            at: each.model_copy(update={"line": moved(each.line)}) for at, each in broken.items()
        }
        return replace(source, text=text), proofs

    async def conclude(self, source: Source, status: JobStatus) -> JobStatus:
        if not self._problem:
            return status
        report = self._report
        text = report.result_with_sorries or report.result or source.text
        report.result_with_sorries = await leftovers.admitted(
            self._verifier, replace(source, text=text)
        )
        report.detail = self._problem
        return JobStatus.INVALID
