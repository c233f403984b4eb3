"""Works through a project's files in import order, and builds what each one needs."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from bestfirst.cli.explain import progress
from bestfirst.cli.fix.copy import copy_project
from bestfirst.cli.fix.imports import ImportGraph
from bestfirst.cli.interrupts import gentle_interrupt
from bestfirst.cli.warm.connection import Connection
from bestfirst.cli.warm.place import Place, project_around
from bestfirst.core.contracts.errors import BadRequestError, ProjectError
from bestfirst.core.contracts.jobs import NO_HOLES, JobStatus, ProveRequest, Report
from bestfirst.core.runtime.files import lean_files, read_text, replace_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.lake import build, build_imports
from bestfirst.verifier.programs import on_toolchain
from bestfirst.verifier.toolchain import project_toolchain

_GIVES_UP = re.compile(r"\b(sorry|admit|stop)\b")


@dataclass(frozen=True)
class FileResult:
    file: Path
    text: str  # as it was
    status: JobStatus
    job: Report

    @property
    def is_changed(self) -> bool:
        return self.job.result not in (None, self.text)


class ProjectRun:
    """A later file must see an earlier one's result, even where that is not saved or has a proof
    that stays broken. From then on, the work is done in a copy of the project.
    """

    def __init__(
        self, project: Path, settings: Settings, console: Console, *, write: bool, keep: bool | None
    ) -> None:
        self._project = self._root = project
        self._settings = settings
        self._console = console
        self._write = write
        self._keep = keep
        self._toolchain = project_toolchain(project, settings, console)
        self._graph = ImportGraph(project)
        self._unsaved: dict[Path, str] = {}
        if not settings.url:
            on_toolchain(self._toolchain, settings, console)

    def results(self, files: list[Path], template: ProveRequest) -> Iterator[FileResult]:
        """Of the files in which there is something to do."""
        ordered = self._graph.in_order(files)
        with ExitStack() as stack:
            for number, file in enumerate(ordered, 1):
                if self._root == self._project and self._graph.below(file) & self._unsaved.keys():
                    self._move_to_copy(stack)
                title = f"[{number}/{len(ordered)}] {file.relative_to(self._project)}"
                with ExitStack() as until_reported:
                    if result := self._work_on(file, template, title, until_reported):
                        yield result

    def _work_on(
        self, file: Path, template: ProveRequest, title: str, until_reported: ExitStack
    ) -> FileResult | None:
        """A Ctrl-C that stops the search takes effect when `until_reported` ends."""
        text, own = "", self._root / file.relative_to(self._project)
        with self._console.status(f"{title}: Building") as line:
            try:
                text = read_text(file, exact=True)
                is_whole = not (_GIVES_UP.search(text) or template.only)
                if is_whole and (not template.repair or build(self._toolchain, self._root, own)):
                    return None
                build_imports(self._toolchain, self._root, own)
                connection = Connection(self._settings, self._root)
                fields = {"source": text, "environment": connection.environment(own)}
                request = ProveRequest.model_validate(
                    template.model_dump(exclude_unset=True) | fields
                )
                stopping = until_reported.enter_context(
                    gentle_interrupt(self._console, enabled=self._keep)
                )
                status, job = connection.run(
                    request, lambda *now: line.update(f"{title}: {progress(*now)}"), stopping
                )
                result = FileResult(file, text, status, job)
                line.update(f"{title}: Building")
                self._save(result, own)
            except (BadRequestError, ProjectError) as error:
                return FileResult(file, text, JobStatus.INVALID, Report(detail=str(error)))
        return None if job.detail == NO_HOLES else result

    def _save(self, result: FileResult, own: Path) -> None:
        saved, job = result.text, result.job
        if self._write and result.is_changed and job.result:
            replace_text(result.file, result.text, saved := job.result)
        seen = job.result_with_sorries or job.result or result.text
        if self._root != self._project:
            own.write_bytes(seen.encode())
        elif seen != saved:
            self._unsaved[result.file] = seen
        if saved != result.text:  # so that the project is not left out of date
            build(self._toolchain, self._project, result.file)

    def _move_to_copy(self, stack: ExitStack) -> None:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="bestfirst-fix-"))
        self._root = Path(folder).resolve() / self._project.name
        with self._console.status("Copying the project"):
            copy_project(self._project, self._root)
        for file, text in self._unsaved.items():
            (self._root / file.relative_to(self._project)).write_bytes(text.encode())
        stack.callback(Place(self._root).stop)


def files_by_project(paths: list[Path] | None) -> dict[Path, list[Path]]:
    """With no paths, all the files of the project around the current folder."""
    found: dict[Path, list[Path]] = {}
    for path in paths or [project_around(Path()) or Path()]:
        if not path.exists():
            raise BadRequestError(f"{path}: No such file or folder")
        whole = path.resolve()
        if (project := project_around(whole)) is None:
            raise BadRequestError(f"{whole} is in no Lake project. `bestfirst prove` needs none.")
        files = lean_files(whole) if whole.is_dir() else [whole]
        # A folder with a lakefile of its own is another project.
        found.setdefault(project, []).extend(f for f in files if project_around(f) == project)
    return found
