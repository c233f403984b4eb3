"""What a run has done to one file."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from bestfirst.apps import report
from bestfirst.apps.writing.merge import applied
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.jobs import JobStatus, Report
from bestfirst.core.contracts.wire import Diagnostic

OUR_FAULT = 3
_EXIT_CODES = {JobStatus.PROVED: 0, JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}


@dataclass
class FileResult:
    file: Path
    text: str = ""  # as it was
    status: JobStatus = JobStatus.CANCELLED
    job: Report = field(default_factory=Report)
    target: Target | None = None  # if the run writes

    @property
    def name(self) -> str:
        return os.path.relpath(self.file)

    @property
    def is_written(self) -> bool:
        return bool(self.target and self.target.is_written)

    @property
    def why_unsaved(self) -> str | None:
        return self.target.why_unsaved if self.target else None

    @property
    def diff(self) -> str:
        return report.diff(self.name, self.text, self.job.result or self.text)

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
