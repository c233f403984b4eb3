"""Keeps a project built while a run works through it, and knows Lake's word on each file."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console

from bestfirst.apps.writing.confirmation import Confirmation
from bestfirst.apps.writing.scratch import copy_project, scratch_of
from bestfirst.apps.writing.target import Target
from bestfirst.core.runtime.projects import OWN_FOLDER
from bestfirst.core.settings import Settings
from bestfirst.verifier.project.lake_project import FileBuild, LakeProject, Outcome
from bestfirst.verifier.toolchain.find import project_toolchain


class Builds:
    """Files are named by their paths from the project's root.

    A later file must see an earlier one's result, even where that is not saved or has a proof that
    stays broken. From then on, files are built in a scratch copy of the project.
    """

    def __init__(self, project: LakeProject, files: list[Path]) -> None:
        self._real = self.project = project
        self.order = project.modules.in_order(files)
        self._times = {file: self._changed(file) for file in files}
        self.confirmation = Confirmation(project, files)
        self._known = dict(self.confirmation.before)
        self._together: dict[Path, FileBuild] = {}
        self._unsaved: dict[Path, str] = {}
        self._has_news = True  # so a file that was blocked may build now

    def of(self, file: Path) -> FileBuild:
        if self._changed(file) != self._times[file]:  # its author has edited it since the build
            self._times[file] = self._changed(file)
            if self.project is not self._real:
                shutil.copyfile(self._real.root / file, self.project.root / file)
            self._known |= self.project.build([file])
        if self._known[file].outcome is Outcome.BLOCKED:
            self._use_copy_if_needed(file)
            rest = self.order[self.order.index(file) :] if self._has_news else [file]
            blocked = [each for each in rest if self._known[each].outcome is Outcome.BLOCKED]
            self._known |= self.project.build(blocked)
            self._has_news = False
        return self._known[file]

    def prepare(self, file: Path) -> Path:
        """Builds what the file imports. Gives the path under which the prover finds the file."""
        self._use_copy_if_needed(file)
        self.project.build_imports(file)
        return self.project.root / file

    @contextmanager
    def frozen(self) -> Iterator[Path]:
        """A copy whose sources stay as they were built. Nothing may be built while it is open."""
        root = self._real.root
        try:
            sources = {*self._real.modules.files, *self.order}
            yield copy_project(root, sources, scratch_of(root) / "frozen", frozen=True)
        finally:
            shutil.rmtree(scratch_of(root), ignore_errors=True)

    def build_together(self, files: list[Path]) -> None:
        """One build for written files, which `confirm` then need not build one by one."""
        self._together = self._real.build(files)

    def confirm(self, target: Target, *, is_whole: bool) -> FileBuild:
        scratch = None if self.project is self._real else self.project
        known = self._together.pop(target.file.relative_to(self._real.root), None)
        return self.confirmation.confirm_file(
            target, is_whole=is_whole, scratch=scratch, known=known
        )

    def show_importers(self, file: Path, text: str, *, is_saved: bool) -> None:
        """Sets the text of the file that later files are built on."""
        self._has_news = True
        if self.project is not self._real:
            (self.project.root / file).write_bytes(text.encode())
        elif not is_saved:
            self._unsaved[file] = text

    def _use_copy_if_needed(self, file: Path) -> None:
        modules = self._real.modules
        if self.project is not self._real or not self._unsaved:
            return
        if modules.below([file]) & self._unsaved.keys():
            root = self._real.root
            copy = copy_project(root, {*modules.files, *self.order}, scratch_of(root) / "copy")
            for name, text in self._unsaved.items():
                (copy / name).write_bytes(text.encode())
            self.project = self._real.copied_to(copy)

    def _changed(self, file: Path) -> int:
        return (self._real.root / file).stat().st_mtime_ns


@contextmanager
def open_builds(
    root: Path,
    files: list[Path],
    settings: Settings,
    console: Console,
    edit_imports: Callable[[LakeProject, list[Path]], bool] | None = None,
) -> Iterator[Builds]:
    """Runs on one project take turns, so that the second starts from the first one's results.

    With `edit_imports`, as in an upgrade, the files' imports that do not build are taken in too.
    """
    toolchain = project_toolchain(root, settings, console)
    (root / OWN_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(root / OWN_FOLDER / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        console.print(f"Waiting for another run on {root}.")
        lock.acquire()
    try:
        shutil.rmtree(scratch_of(root), ignore_errors=True)  # a killed run leaves its copy
        with console.status("Building"):
            project = LakeProject(toolchain, root)
            new = files
            while edit_imports and new:
                if edit_imports(project, new):
                    project = project.with_new_imports()
                below = project.build(project.modules.below(files) - set(files))
                new = [file for file, build in below.items() if not build.built]
                files = [*files, *new]
            builds = Builds(project, files)
        yield builds
    finally:
        shutil.rmtree(scratch_of(root), ignore_errors=True)
        lock.release()
