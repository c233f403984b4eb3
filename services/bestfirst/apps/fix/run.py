"""Works through files in import order: a job for each one that needs it, and then its saving."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from threading import Event

from rich.console import Console

from bestfirst.apps.fix.builds import Builds, open_builds
from bestfirst.apps.fix.failures import Failures
from bestfirst.apps.fix.file_job import run_job
from bestfirst.apps.fix.plan import Plan
from bestfirst.apps.fix.progress import Bar, progress_bar
from bestfirst.apps.fix.quick_round import quick_round
from bestfirst.apps.fix.results import FileResult
from bestfirst.apps.interrupts import gentle_interrupt
from bestfirst.apps.provers import Prover, Where, open_prover
from bestfirst.apps.upgrade.imports import ImportEdits
from bestfirst.apps.writing.confirmation import BOM_FAULT, fault_of
from bestfirst.apps.writing.journal import Journal
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.errors import BadRequestError, ProjectError
from bestfirst.core.contracts.jobs import NO_HOLES, HoleStatus, JobStatus, ProveRequest
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.commands import commands_of
from bestfirst.core.runtime.files import read_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.project.lake_project import FileBuild
from bestfirst.verifier.project.modules import Modules
from bestfirst.verifier.toolchain.find import project_toolchain

_SORRY_LEFT = "Lake finds a `sorry` in it that is no hole. Write `sorry` where a proof is missing."
_FEWEST_AT_ONCE = 4  # files, for which a quick round is worth its set-up

Done = Callable[[FileResult], None]


class ProjectRun:
    """One project's files, or the files that are in none."""

    def __init__(
        self, project: Path | None, plan: Plan, settings: Settings, console: Console, done: Done
    ) -> None:
        """A result can still change after `done` has seen it, if Lake has its proofs put back."""
        self._project = project
        self._plan = plan
        self._settings = settings
        self._console = console
        self._done = done
        self._stack = ExitStack()
        self._journal = Journal(project)
        self._builds: Builds | None = None
        self._failures: Failures | None = None
        self._imports = ImportEdits(self._journal, write=plan.write)
        self._refuted: list[str] = []  # no later proof may rest on these theorems
        self._places: dict[Path, Path] = {}  # under which the prover has seen each file
        self._renamed: dict[str, str] = {}
        self._tokens = plan.tokens  # that are left
        # A reasoning model gets only what the rest has left, in a round of its own.
        has_model = (
            settings.planner_url or settings.drafter_url
        ) and plan.template.planner == "auto"
        self._for_model: list[FileResult] | None = [] if has_model and plan.remembers else None

    def run(self, files: list[Path]) -> None:
        with self._stack:
            files = self._open(files)
            bar = self._stack.enter_context(progress_bar(self._console))
            try:
                with gentle_interrupt(self._console, enabled=self._plan.keep) as stopping:
                    self._rounds(files, bar, stopping)
            finally:
                for result in self._for_model or ():
                    self._report(result)
                if self._builds:
                    bar.say("Building what imports the changed files")
                    self._builds.confirmation.confirm_importers()

    def _open(self, files: list[Path]) -> list[Path]:
        """Builds the project, if the plan says so. Gives the files in import order."""
        root, plan, settings = self._project, self._plan, self._settings
        if root and plan.build:
            first = self._imports.make if plan.template.upgrade and not plan.declarations else None
            opening = open_builds(root, [*map(self._name, files)], settings, self._console, first)
            self._builds = self._stack.enter_context(opening)
            if plan.remembers:
                conditions = (
                    plan.template.model_dump(),
                    plan.tokens,
                    [*plan.declarations],
                    settings.model_dump(),
                )
                self._failures = Failures(self._builds.project, conditions)
            return [root / file for file in self._builds.order]
        if root and files[1:] and plan.where is Where.IN_PROCESS:
            modules = Modules(project_toolchain(root, settings, self._console), root)
            return [root / file for file in modules.in_order(map(self._name, files))]
        return files

    def _rounds(self, files: list[Path], bar: Bar, stopping: Event) -> None:
        if self._builds:
            known = self._builds.confirmation.before
            bar.expect({file: known[self._name(file)].holes for file in files})
        proved = self._quick_round(files, bar, stopping)
        for file in files:
            if file not in proved and not stopping.is_set():
                self._work_on(file, bar, stopping)
        while self._for_model and not stopping.is_set():
            result = self._for_model.pop(0)
            result.go_on()
            self._attempt(result, None, bar, stopping, with_model=True)

    @cached_property
    def _prover(self) -> Prover:
        plan, project = self._plan, self._project
        if plan.where is Where.WARM and not self._settings.url:
            from bestfirst.verifier.environments.registry import bare_environment

            bare_environment(self._settings, self._console, project, early=True)  # to show it
        choice = plan.template.environment
        return self._stack.enter_context(
            open_prover(
                self._settings, self._console, plan.where, project=project, environment=choice
            )
        )

    def _quick_round(self, files: list[Path], bar: Bar, stopping: Event) -> set[Path]:
        """Gives the files that it has finished."""
        builds, plan, lanes = self._builds, self._plan, self._settings.workers
        if not builds or plan.declarations or plan.template.only or lanes < 2 or self._settings.url:
            return set()
        known = {file: builds.confirmation.before[self._name(file)] for file in files}
        open_ = [file for file, build in known.items() if build.built and build.uses_sorry]
        open_ = [f for f in open_ if not (self._failures and self._failures.knows(f))]
        if len(open_) < _FEWEST_AT_ONCE or plan.template.upgrade:
            return set()
        results: list[FileResult] = []

        def request(file: Path, place: Path) -> ProveRequest:
            fields = self._fields(read_text(file, exact=True), self._prover.environment(place))
            return ProveRequest.model_validate(fields)

        try:
            with builds.frozen() as root:
                requests = {file: partial(request, file, root / self._name(file)) for file in open_}
                for file, asked, job in quick_round(self._prover, requests, lanes + 1, stopping):
                    results.append(result := self._begin(file, asked.source or ""))
                    result.take(job)
                    bar.follow(file, job)
        finally:
            bar.say("Building")
            builds.build_together([self._name(each.file) for each in results if each.is_written])
            for result in results:
                self._conclude(result, known[result.file])
                self._report(result)
        return {result.file for result in results}

    def _work_on(self, file: Path, bar: Bar, stopping: Event) -> None:
        bar.say(f"{file.name}: Building")
        build = self._builds.of(self._name(file)) if self._builds else None
        if self._is_finished(file, build):
            if self._imports.edits.get(file):
                self._report(FileResult(file, read_text(file, exact=True), JobStatus.PROVED))
            return
        self._attempt(FileResult(file), build, bar, stopping, with_model=self._for_model is None)

    def _is_finished(self, file: Path, build: FileBuild | None) -> bool:
        if self._plan.declarations and not self._chosen(file):
            return True
        if not (self._builds and build and build.built) or build.uses_sorry:
            return False
        is_asked_for = self._plan.template.only or file in self._plan.named
        is_outdated = self._plan.template.upgrade and build.is_outdated
        return not (
            is_asked_for or is_outdated or self._builds.project.may_hide_sorry(self._name(file))
        )

    def _attempt(
        self,
        result: FileResult,
        build: FileBuild | None,
        bar: Bar,
        stopping: Event,
        *,
        with_model: bool,
    ) -> None:
        imports, is_over = "", False
        try:
            imports = self._prove(result, build, bar, stopping, with_model=with_model)
            is_over = not stopping.is_set()
        except (BadRequestError, ProjectError) as error:
            result.fail(str(error))
        finally:  # the proofs that were saved before an interruption count too
            bar.say(f"{result.file.name}: Building")
            bar.finish(result.file)
            self._conclude(result, build)
            if (
                is_over
                and not with_model
                and result.is_worth_a_model
                and self._for_model is not None
            ):
                self._for_model.append(result)
            else:
                if is_over and self._failures:
                    self._failures.remember(result, imports)
                self._report(result)

    def _prove(
        self,
        result: FileResult,
        build: FileBuild | None,
        bar: Bar,
        stopping: Event,
        *,
        with_model: bool,
    ) -> str:
        """Gives a digest of what the file imports."""
        file = result.file
        if not result.earlier:
            result.text = read_text(file, exact=True)
            result.target = self._begin(file, result.text).target
        if build and not build.built and result.text.startswith("\ufeff"):
            raise BadRequestError(BOM_FAULT)
        place = self._builds.prepare(self._name(file)) if self._builds else file
        imports = (
            self._builds.project.digest_below(self._name(file))
            if self._builds and self._failures
            else ""
        )
        if self._failures and not result.earlier and self._failures.recall(result, imports):
            return imports
        self._places[file] = place
        fields = self._fields(result.source, self._prover.environment(place))
        fields |= {"only": self._chosen(file)} if self._plan.declarations else {}
        if (tokens := self._tokens if with_model else 0) is not None:
            fields["budget"] = self._plan.template.budget.model_copy(update={"tokens": tokens})
        fields |= {"planner": "always"} if result.earlier else {}
        try:
            run_job(self._prover, fields, result, build, partial(bar.follow, file), stopping)
        finally:
            if self._tokens is not None:
                self._tokens = max(self._tokens - result.job.usage.planner_tokens, 0)
        return imports

    def _begin(self, file: Path, text: str) -> FileResult:
        def messages(merged: str) -> list[Diagnostic]:
            environment = self._prover.environment(self._places.get(file, file))
            return self._prover.service.verify(merged, environment=environment).diagnostics

        target = Target(file, text, self._journal, messages) if self._plan.write else None
        return FileResult(file, text, target=target)

    def _fields(self, source: str, environment: str | None) -> dict[str, object]:
        fields = self._plan.template.model_dump(exclude_unset=True)
        fields |= {"source": source, "environment": environment}
        fields |= {"renamed": self._renamed} if self._renamed else {}
        return fields | ({"avoid": self._refuted} if self._refuted else {})

    def _conclude(self, result: FileResult, build: FileBuild | None) -> None:
        """Has Lake confirm what was written. Where Lake and the prover differ, the worse counts."""
        job, target = result.job, result.target
        self._refuted += [hole.name for hole in job.holes if hole.status is HoleStatus.REFUTED]
        self._renamed |= dict(edit.renames for edit in job.edits if edit.renames)
        if not self._builds:
            return
        if target and target.is_written:
            build = self._builds.confirm(target, is_whole=result.is_whole)
        on_disk = target.saved if target else result.text
        if result.text and (seen := result.text_for_importers) != result.text:
            self._builds.show_importers(self._name(result.file), seen, is_saved=seen == on_disk)
        is_chosen = self._plan.template.only or self._plan.declarations
        is_current = on_disk == (job.result or result.text) and not is_chosen
        if build and is_current and (result.status is JobStatus.PROVED or job.detail == NO_HOLES):
            if not build.built:
                result.status, job.detail = JobStatus.INVALID, fault_of(build, on_disk)
            elif build.uses_sorry:
                result.status, job.detail = JobStatus.NOT_PROVED, _SORRY_LEFT

    def _report(self, result: FileResult) -> None:
        result.header = self._imports.edits.get(result.file)
        if self._builds:
            result.importers = len(self._builds.project.modules.above([self._name(result.file)]))
        if result.job.detail == NO_HOLES and result.header:
            result.status, result.job.detail = JobStatus.PROVED, None
        is_other = self._plan.declarations and str(result.job.detail).startswith("No declaration")
        if not is_other and (result.job.detail != NO_HOLES or result.file in self._plan.named):
            self._done(result)

    def _chosen(self, file: Path) -> list[str]:
        """The plan's declarations that the file may have. Its job says whether it does."""
        text = read_text(file)
        wanted = [name for name in self._plan.declarations if name.rpartition(".")[2] in text]
        commands = commands_of(text) if wanted else []
        own = [
            f".{each.name}" for command in commands for each in command.declarations if each.name
        ]
        return [n for n in wanted if any(f".{n}".endswith(o) or o.endswith(f".{n}") for o in own)]

    def _name(self, file: Path) -> Path:
        return file.relative_to(self._project or "/")
