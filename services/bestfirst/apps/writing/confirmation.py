"""Has Lake confirm what a run wrote, and puts back what Lake refuses."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from bestfirst.apps.writing.target import Target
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
        """Builds the files that may be written, and all that imports them."""
        self._project = project
        files = set(files)
        self.before: Mapping[Path, FileBuild] = project.build(files | project.modules.above(files))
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
        if not (broken := self._broken()):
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

    def _broken(self) -> dict[Path, FileBuild]:
        importers = self._project.modules.above(self._written)
        builds = self._project.build([file for file in importers if self.before[file].built])
        return {file: build for file, build in builds.items() if build.outcome is Outcome.FAILED}
