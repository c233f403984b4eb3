"""Writes and builds an agent's files, as `bestfirst prove --write --build` does."""

from pathlib import Path
from threading import Lock

from rich.console import Console

from bestfirst.apps.fix.results import FileResult
from bestfirst.apps.provers import Where, open_prover
from bestfirst.apps.writing.confirmation import Confirmation, has_builds
from bestfirst.apps.writing.journal import Journal
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import Job
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.runtime.files import replace_text
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.settings import Settings
from bestfirst.verifier.project.lake_project import LakeProject
from bestfirst.verifier.toolchain.find import project_toolchain


class OwnFiles:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._console = Console(stderr=True)
        self._turn = Lock()

    def write(self, file: Path, text: str, job: Job) -> str:
        project = project_around(file)
        target = Target(file, text, Journal(project), lambda new: self._messages(file, new))
        result = FileResult(file, text, job.status, job, target)
        with self._turn:
            confirmation = None
            if project and has_builds(project):
                confirmation = Confirmation(self._lake(project), [file.relative_to(project)])
            target.save(job.result or text)
            if confirmation and target.is_written:
                confirmation.confirm_file(target, is_whole=result.is_whole)
                confirmation.confirm_importers()
        if result.why_unsaved:
            return f"{result.why_unsaved} Not saved:\n{result.unsaved_diff}"
        return "The file now has these proofs. `bestfirst undo` takes them back."

    def edit(self, file: Path, text: str, edited: str) -> None:
        with self._turn:
            Journal(project_around(file)).record(file, text, [edited])
            replace_text(file, text, edited)

    def build_imports(self, file: Path) -> None:
        if not (project := project_around(file)):
            raise BadRequestError(f"{file} is in no Lake project, so there is nothing to build.")
        with self._turn:
            self._lake(project).build_imports(file.relative_to(project))

    def _lake(self, project: Path) -> LakeProject:
        return LakeProject(project_toolchain(project, self._settings, self._console), project)

    def _messages(self, file: Path, text: str) -> list[Diagnostic]:
        project = project_around(file)
        with open_prover(self._settings, self._console, Where.WARM, project=project) as prover:
            return prover.service.verify(text, environment=prover.environment(file)).diagnostics
