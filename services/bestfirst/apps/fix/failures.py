"""Remembers what a run has left in each file, so that the next run need not search it again."""

import json
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bestfirst.apps.fix.results import FileResult
from bestfirst.core.contracts.jobs import HoleStatus, JobStatus, Report
from bestfirst.core.runtime.files import write_durably
from bestfirst.core.runtime.projects import LAKEFILES, OWN_FOLDER
from bestfirst.core.settings.secrets import sha256
from bestfirst.verifier.project.lake_project import LakeProject

_REMEMBERED = "Not searched again, since nothing has changed. Another --seconds searches anew."
_CONFIGURATION = (*LAKEFILES, "lean-toolchain", "lake-manifest.json")


class _Entry(BaseModel):
    key: str
    status: JobStatus
    report: Report


class Failures:
    def __init__(self, project: LakeProject, conditions: object) -> None:
        """`conditions` are the budget and the settings, which a result holds for."""
        self._folder = project.root / OWN_FOLDER / "failures"
        files = [project.root / name for name in _CONFIGURATION]
        texts = [file.read_text(errors="replace") for file in files if file.is_file()]
        self._conditions = json.dumps([version("bestfirst"), conditions, texts], default=str)

    def knows(self, file: Path) -> bool:
        """Whether a run has left something in the file, whatever has changed since."""
        return self._file(file).is_file()

    def recall(self, result: FileResult, imports: str) -> bool:
        """Gives the result what an earlier run has left in this text, if there was one."""
        try:
            entry = _Entry.model_validate_json(self._file(result.file).read_bytes())
        except (OSError, ValidationError):
            return False
        if entry.key != self._key(result.text, imports):
            return False
        result.status, result.job = entry.status, entry.report
        result.job.warnings.append(_REMEMBERED)
        result.is_recalled = True
        return True

    def remember(self, result: FileResult, imports: str) -> None:
        """Not a search that was cut short, or that went on without its model."""
        job = result.job
        left = [hole for hole in job.holes if hole.status is not HoleStatus.PROVED]
        is_whole = not (result.is_recalled or any("without" in each for each in job.warnings))
        if result.status not in (JobStatus.NOT_PROVED, JobStatus.INVALID) or result.why_unsaved:
            self._file(result.file).unlink(missing_ok=True)
            return
        if not (job.result and job.setup and is_whole and any(not hole.proof for hole in left)):
            return
        report = Report(
            **job.model_dump(include={"detail", "result", "result_with_sorries", "setup"}),
            holes=[result.in_result(hole) for hole in left],
            diagnostics=[result.in_result(each) for each in result.errors_left],
        )
        entry = _Entry(key=self._key(job.result, imports), status=result.status, report=report)
        self._folder.mkdir(parents=True, exist_ok=True)
        write_durably(self._file(result.file), entry.model_dump_json().encode())

    def _key(self, text: str, imports: str) -> str:
        return sha256(json.dumps([self._conditions, text, imports]))

    def _file(self, file: Path) -> Path:
        return self._folder / f"{sha256(ascii(file))[:16]}.json"
