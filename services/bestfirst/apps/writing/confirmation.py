"""Has Lake confirm what a run wrote, and puts back what Lake refuses."""

import tempfile
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bestfirst.apps.writing.scratch import copy_project, scratch_of
from bestfirst.apps.writing.target import Target
from bestfirst.core.contracts.errors import ProjectError
from bestfirst.verifier.project.lake_project import FileBuild, LakeProject, Outcome

_BOM = "\ufeff"
BOM_FAULT = "It begins with a byte-order mark, which Lake cannot build. Save it without one."


def has_builds(project: Path) -> bool:
    """A project that was never built has nothing that a write could break."""
    return (project / ".lake/build").is_dir()


def fault_of(build: FileBuild, text: str) -> str:
    return BOM_FAULT if text.startswith(_BOM) else f"Lake does not build it: {build.fault}"


class Confirmation:
    """What built before the run must build after it."""

    def __init__(self, project: LakeProject, files: Iterable[Path]) -> None:
        """Builds the files that may be written. Their importers are built only after a write."""
        self._project = project
        self.before: Mapping[Path, FileBuild] = project.build(set(files))
        unbuilt = {file for file, build in self.before.items() if not build.built}
        self._unbuilt = unbuilt | project.modules.above(unbuilt)
        self._written: dict[Path, Target] = {}

    def confirm_file(
        self,
        target: Target,
        *,
        is_whole: bool,
        scratch: LakeProject | None = None,
        known: FileBuild | None = None,
    ) -> FileBuild:
        """`is_whole` says that the prover has left no error in the file.

        If an import stays broken, the file is built in the `scratch` copy, where that is admitted.
        A `known` build of the written text spares another, if it has passed.
        """
        file = target.file.relative_to(self._project.root)
        build = known if known and known.built else self._project.build([file])[file]
        if scratch and build.outcome is Outcome.BLOCKED:
            (scratch.root / file).write_bytes(target.saved.encode())
            build = scratch.build([file])[file]
        should_build = (is_whole or self.before[file].built) and not target.is_edited
        own = target.own_lines()
        ours = [error for error in build.errors if any(error.line in span for span in own)]
        if ours or (should_build and build.outcome is Outcome.FAILED):
            fault = fault_of(FileBuild(errors=ours or build.errors), target.saved)
            target.put_back(f"The proofs were taken out again. {fault}")
            if scratch:
                (scratch.root / file).write_bytes(target.saved.encode())
            return (scratch or self._project).build([file])[file]
        self._written[file] = target
        return build

    def confirm_importers(self) -> None:
        """If one no longer builds, the files below it go back in one by one."""
        failed = self._broken().keys()
        if unknown := failed - self.before.keys():
            self._unbuilt |= self._unbuilt_without_proofs(unknown)
        if not (broken := failed - self._unbuilt):
            return
        below = self._project.modules.below(broken)
        suspects = [self._written[file] for file in self._project.modules.in_order(self._written)]
        suspects = [each for each in suspects if each.file.relative_to(self._project.root) in below]
        for target in suspects:
            target.put_back("The run ended before Lake had confirmed the proofs.")
        anyway = self._broken().keys()  # their authors have broken them in the meantime
        for target in suspects:
            target.save(target.result)
            if new := {file: b for file, b in self._broken().items() if file not in anyway}:
                file, build = next(iter(new.items()))
                target.put_back(
                    f"The proofs were taken out again, since {file} does not build with them: "
                    f"{build.fault}"
                )
        self._broken()  # so that the project is not left out of date

    def _unbuilt_without_proofs(self, files: Collection[Path]) -> set[Path]:
        """Builds them in a scratch copy that has the authors' texts. None, if that fails."""
        project, parent = self._project, scratch_of(self._project.root)
        parent.mkdir(parents=True, exist_ok=True)
        with suppress(ProjectError, OSError), tempfile.TemporaryDirectory(dir=parent) as folder:
            sources = {*project.modules.files, *self._written}
            copy = copy_project(project.root, sources, Path(folder))
            for file, target in self._written.items():
                (copy / file).write_bytes(target.authors.encode())
            builds = project.copied_to(copy).build(files)
            return {file for file, build in builds.items() if build.outcome is Outcome.FAILED}
        return set()

    def _broken(self) -> dict[Path, FileBuild]:
        builds = self._project.build(self._project.modules.above(self._written) - self._unbuilt)
        return {file: build for file, build in builds.items() if build.outcome is Outcome.FAILED}
