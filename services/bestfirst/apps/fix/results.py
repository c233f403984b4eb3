"""What a run has done to one file."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from bestfirst.apps import report
from bestfirst.apps.upgrade.imports import Header
from bestfirst.apps.writing.merge import applied, carried_over, changes, line_after
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.jobs import Edit, Hole, HoleStatus, Job, JobStatus, Report
from bestfirst.core.contracts.wire import Diagnostic

OUR_FAULT = 3
_EXIT_CODES = {JobStatus.PROVED: 0, JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}

Placed = TypeVar("Placed", Hole, Diagnostic)


def _moved(place: Placed, old: str, new: str) -> Placed:
    shift = line_after(place.line, old, new) - place.line
    end_line = place.end_line and place.end_line + shift
    return place.model_copy(update={"line": place.line + shift, "end_line": end_line})


@dataclass
class FileResult:
    file: Path
    text: str = ""  # as it was
    status: JobStatus = JobStatus.CANCELLED
    job: Report = field(default_factory=Report)
    target: Target | None = None  # if the run writes
    earlier: Report | None = None  # of a first job, on whose result a second one works
    header: Header | None = None  # the edits to its imports, which come before any job
    importers: int = 0
    is_recalled: bool = False  # it is an earlier run's

    def take(self, job: Job) -> None:
        """Adopts a job's present state, and saves its checked proofs."""
        self.status, self.job = job.status, job
        if first := self.earlier:
            kept = [hole for hole in first.holes if hole.proof]
            holes = [*kept, *(_moved(each, self.source, self._first_text) for each in job.holes)]
            self.job = job.model_copy(
                update={
                    "holes": sorted(holes, key=lambda hole: hole.line)
                    if job.holes
                    else first.holes,
                    "result": job.result or first.result,
                    "edits": [*first.edits, *job.edits],
                    "diagnostics": first.diagnostics,
                }
            )
            if job.status is JobStatus.PROVED and any(hole.rests_on for hole in kept):
                self.status = JobStatus.NOT_PROVED
        if self.target and job.result and job.result != self.target.result:
            self.target.save(job.result)

    def go_on(self) -> None:
        """The next job gets this one's result."""
        self.earlier = self.job

    def fail(self, detail: str) -> None:
        self.status = JobStatus.INVALID
        self.job = (self.earlier or Report()).model_copy(update={"detail": detail})

    def in_result(self, place: Placed) -> Placed:
        """With the lines that it has in the job's result."""
        return _moved(place, self._first_text, self.job.result or self.text)

    @property
    def source(self) -> str:
        return (self.earlier and self.earlier.result) or self.text

    @property
    def _first_text(self) -> str:
        """The text that the lines of the holes refer to."""
        return (self.earlier or self.job).edited or self.text

    @property
    def is_worth_a_model(self) -> bool:
        is_open = (
            h.status is HoleStatus.NOT_PROVED and not h.counterexample for h in self.job.holes
        )
        return any(is_open) and not (self.is_recalled or self.why_unsaved)

    @property
    def edits(self) -> list[Edit]:
        return [*(self.header.edits if self.header else ()), *self.job.edits]

    @property
    def warnings(self) -> list[str]:
        return [*(self.header.warnings if self.header else ()), *self.job.warnings]

    @property
    def name(self) -> str:
        return os.path.relpath(self.file)

    @property
    def is_written(self) -> bool:
        has_new_header = self.header and self.header.edits and self.header.after == self.text
        return bool((self.target and self.target.is_written) or has_new_header)

    @property
    def why_unsaved(self) -> str | None:
        return self.target.why_unsaved if self.target else None

    @property
    def diff(self) -> str:
        before, after = self.text, self.job.result or self.text
        if header := self.header:
            unwritten = carried_over(changes(header.before, header.after), header.before, after)
            after = applied(after, [*unwritten.values()]) if before == header.before else after
            before = header.before
        return report.diff(self.name, before, after)

    @property
    def unsaved_diff(self) -> str:
        """The proofs that were to be written, and are not in the file."""
        unsaved = self.target.unsaved if self.target else []
        return report.diff(self.name, self.text, applied(self.text, unsaved))

    @property
    def errors_left(self) -> list[Diagnostic]:
        """Lean's errors on the text, without those in the proofs that were repaired."""
        mended = [hole for hole in self.job.holes if hole.repair and hole.repair.replacement]
        return [
            error
            for error in self.job.diagnostics
            if error.severity == "error"
            if not any(
                hole.line <= error.line <= hole.end_line
                or (hole.repair and hole.repair.error == error.message)
                for hole in mended
            )
        ]

    @property
    def is_whole(self) -> bool:
        """Whether the result should compile."""
        return not (self.job.result_with_sorries or self.errors_left or self.why_unsaved)

    @property
    def text_for_importers(self) -> str:
        """With a `sorry` for each proof that stays broken."""
        if self.target and (self.target.is_edited or self.why_unsaved):
            return self.target.saved
        return self.job.result_with_sorries or self.job.result or self.text

    @property
    def exit_code(self) -> int:
        """A proof that could not be saved leaves its hole."""
        return max(_EXIT_CODES.get(self.status, OUR_FAULT), int(bool(self.why_unsaved)))
