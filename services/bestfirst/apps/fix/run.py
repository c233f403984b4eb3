"""Works through files in import order: a job for each one that needs it, and then its saving."""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Event

from rich.console import Console

from bestfirst.apps import report
from bestfirst.apps.fix.builds import Builds, open_builds
from bestfirst.apps.fix.results import FileResult
from bestfirst.apps.interrupts import gentle_interrupt
from bestfirst.apps.provers import Prover, Where, open_prover
from bestfirst.apps.writing.confirmation import BOM_FAULT, fault_of
from bestfirst.apps.writing.journal import Journal
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.errors import BadRequestError, ProjectError
from bestfirst.core.contracts.jobs import (
    NO_HOLES,
    Hole,
    HoleStatus,
    Job,
    JobStatus,
    ProveRequest,
    Report,
)
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.runtime.files import read_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.lake_project import FileBuild, Outcome
from bestfirst.verifier.modules import Modules
from bestfirst.verifier.toolchain import project_toolchain

_SORRY_LEFT = "Lake finds a `sorry` in it that is no hole. Write `sorry` where a proof is missing."


@dataclass(frozen=True)
class Plan:
    """What a command asks of a run."""

    template: ProveRequest
    where: Where | str
    write: bool
    build: bool  # Lake builds the project, and says which files need work
    keep: bool | None = None  # a first Ctrl-C keeps the proofs that have been found
    named: Collection[Path] = ()  # files that are reported even if they have no hole


class _DisputedError(Exception):
    """The prover rejects a proof that Lake accepts. `lines` are those of the other holes."""

    def __init__(self, lines: list[int]) -> None:
        self.lines = lines


class ProjectRun:
    """One project's files, or the files that are in none."""

    def __init__(
        self, project: Path | None, plan: Plan, settings: Settings, console: Console
    ) -> None:
        self._project = project
        self._plan = plan
        self._settings = settings
        self._console = console
        self._stack = ExitStack()
        self._journal = Journal(project)
        self._builds: Builds | None = None
        self._refuted: list[str] = []  # no later proof may rest on these theorems

    def run(self, files: list[Path], done: Callable[[FileResult], None]) -> None:
        """A result can still change until this returns, if Lake has its proofs put back."""
        with self._stack:
            if (root := self._project) and self._plan.build:
                own = [file.relative_to(root) for file in files]
                opening = open_builds(root, own, self._settings, self._console)
                self._builds = self._stack.enter_context(opening)
                files = [root / file for file in self._builds.order]
            elif root and files[1:] and self._plan.where is Where.IN_PROCESS:
                modules = Modules(project_toolchain(root, self._settings, self._console), root)
                files = [root / file for file in modules.in_order(map(self._name, files))]
            try:
                for number, file in enumerate(files, 1):
                    self._work_on(file, f"[{number}/{len(files)}] {file.name}", done)
            finally:
                if self._builds:
                    with self._console.status("Building what imports the changed files"):
                        self._builds.confirmation.confirm_importers()

    @cached_property
    def _prover(self) -> Prover:
        plan, project = self._plan, self._project
        if plan.where is Where.WARM and not self._settings.url:
            from bestfirst.verifier.environments import bare_environment

            bare_environment(self._settings, self._console, project)  # to show a first build
        choice = plan.template.environment
        return self._stack.enter_context(
            open_prover(
                self._settings, self._console, plan.where, project=project, environment=choice
            )
        )

    def _work_on(self, file: Path, title: str, done: Callable[[FileResult], None]) -> None:
        build = self._builds.of(self._name(file)) if self._builds else None
        if self._is_finished(file, build):
            return
        result = FileResult(file)
        with gentle_interrupt(self._console, enabled=self._plan.keep) as stopping:
            try:
                with self._console.status(f"{title}: Building") as line:
                    self._prove(result, build, lambda now: line.update(f"{title}: {now}"), stopping)
            except (BadRequestError, ProjectError) as error:
                result.status, result.job = JobStatus.INVALID, Report(detail=str(error))
            finally:  # the proofs that were saved before an interruption count too
                with self._console.status(f"{title}: Building"):
                    self._conclude(result, build)
                if result.job.detail != NO_HOLES or file in self._plan.named:
                    done(result)

    def _is_finished(self, file: Path, build: FileBuild | None) -> bool:
        if not (self._builds and build and build.built) or build.uses_sorry:
            return False
        is_asked_for = self._plan.template.only or file in self._plan.named
        return not (is_asked_for or self._builds.project.may_hide_sorry(self._name(file)))

    def _prove(
        self,
        result: FileResult,
        build: FileBuild | None,
        show: Callable[[str], None],
        stopping: Event,
    ) -> None:
        file, template = result.file, self._plan.template
        result.text = text = read_text(file, exact=True)
        if build and not build.built and text.startswith("\ufeff"):
            raise BadRequestError(BOM_FAULT)
        place = self._builds.prepare(self._name(file)) if self._builds else file
        environment = self._prover.environment(place)
        if self._plan.write:
            result.target = Target(
                file, text, self._journal, lambda merged: self._messages(merged, environment)
            )

        def watch(job: Job) -> None:
            show(report.progress([hole.status for hole in job.holes], job.usage.tactics))
            if build and any(_is_disputed(hole, build) for hole in job.holes):
                wanted = [h for h in job.holes if h.status is not HoleStatus.SKIPPED]
                raise _DisputedError([h.line for h in wanted if not _is_disputed(h, build)])
            result.status, result.job = job.status, job
            if result.target and job.result and job.result != result.target.result:
                result.target.save(job.result)

        fields = template.model_dump(exclude_unset=True)
        fields |= {"source": text, "environment": environment}
        fields |= {"avoid": self._refuted} if self._refuted else {}
        try:
            watch(self._prover.prove(ProveRequest.model_validate(fields), watch, stopping))
        except _DisputedError as dispute:
            result.status, result.job = JobStatus.INVALID, Report(detail=NO_HOLES)
            if dispute.lines:
                request = ProveRequest.model_validate(fields | {"only": dispute.lines})
                watch(self._prover.prove(request, watch, stopping))

    def _messages(self, text: str, environment: str | None) -> list[Diagnostic]:
        return self._prover.service.verify(text, environment=environment).diagnostics

    def _conclude(self, result: FileResult, build: FileBuild | None) -> None:
        """Has Lake confirm what was written. Where Lake and the prover differ, the worse counts."""
        job, target = result.job, result.target
        self._refuted += [hole.name for hole in job.holes if hole.status is HoleStatus.REFUTED]
        if not (self._builds and build):
            return
        if target and target.is_written:
            build = self._builds.confirm(target, is_whole=result.is_whole)
        on_disk = target.saved if target else result.text
        if result.text and (seen := result.text_for_importers) != result.text:
            self._builds.show_importers(self._name(result.file), seen, is_saved=seen == on_disk)
        is_current = on_disk == (job.result or result.text) and not self._plan.template.only
        if is_current and (result.status is JobStatus.PROVED or job.detail == NO_HOLES):
            if not build.built:
                result.status, job.detail = JobStatus.INVALID, fault_of(build, on_disk)
            elif build.uses_sorry:
                result.status, job.detail = JobStatus.NOT_PROVED, _SORRY_LEFT

    def _name(self, file: Path) -> Path:
        return file.relative_to(self._project or "/")


def _is_disputed(hole: Hole, build: FileBuild) -> bool:
    """The prover's Lean has no access to the user's machine, so it can fail where Lake does not."""
    if not (hole.repair and hole.repair.error) or hole.status is HoleStatus.SKIPPED:
        return False
    if build.outcome is Outcome.BLOCKED:
        return False
    said = hole.repair.error.partition("\n")[0]
    return not any(
        error.message == said
        or hole.line <= error.line <= hole.end_line
        or ("maxErrors" in error.message and error.line <= hole.end_line)
        for error in build.errors
    )
