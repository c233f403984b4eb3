"""A project's modules and their imports. Lake names the modules, and Lean reads the headers."""

import json
import re
import tempfile
import tomllib
from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from pydantic import BaseModel, Field

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.runtime.files import lean_files
from bestfirst.core.runtime.projects import project_around
from bestfirst.verifier.project.lake import lake
from bestfirst.verifier.toolchain.find import Toolchain, run

Name = tuple[str, ...]
_FILES_A_CALL = 1000


def name_of(module: str) -> Name:
    return tuple(quoted or plain for quoted, plain in re.findall(r"«([^»]*)»|([^.«]+)", module))


class _Target(BaseModel):
    """A `lean_lib` or a `lean_exe`, as Lake writes it."""

    name: str
    folder: Path = Field(Path(), alias="srcDir")
    root: str | None = None
    roots: list[str] | None = None
    globs: list[str] | str | None = None

    def builds(self, module: Name) -> bool:
        """Lake's rule for a library: a glob matches the module, or a root above it."""
        roots = [self.name] if self.roots is None else self.roots
        globs = [self.globs] if isinstance(self.globs, str) else self.globs
        above = [root for root in map(name_of, roots) if module[: len(root)] == root]
        patterns = roots if globs is None else globs
        return any(_matches(glob, name) for glob in patterns for name in (module, *above))


def _matches(glob: str, module: Name) -> bool:
    if not glob.endswith((".*", ".+")):
        return module == name_of(glob)
    prefix = name_of(glob[:-2])
    return module[: len(prefix)] == prefix and (module != prefix or glob.endswith("*"))


class _Package(BaseModel):
    folder: Path = Field(Path(), alias="srcDir")
    lean_lib: list[_Target] = []
    lean_exe: list[_Target] = []

    def module_of(self, project: Path, file: Path) -> Name | None:
        for target in (*self.lean_lib, *self.lean_exe):
            folder = project / self.folder / target.folder
            if (project / file).is_relative_to(folder):
                name = (project / file).relative_to(folder).with_suffix("").parts
                is_program = target in self.lean_exe
                if (
                    name == name_of(target.root or target.name)
                    if is_program
                    else target.builds(name)
                ):
                    return name
        return None


class Modules:
    """Files are named by their paths from the project's root. One in no library has no module."""

    def __init__(self, toolchain: Toolchain, project: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            lake(toolchain, project, "translate-config", "toml", f"{scratch}/lakefile.toml")
            self.configuration = Path(scratch, "lakefile.toml").read_text(encoding="utf-8")
        package = _Package.model_validate(tomllib.loads(self.configuration))
        found = lean_files(project)
        # A folder with a lakefile of its own is another project.
        own = {folder for folder in {f.parent for f in found} if project_around(folder) == project}
        self.files = [file.relative_to(project) for file in found if file.parent in own]
        self.names = {f: name for f in self.files if (name := package.module_of(project, f))}
        by_name = {name: file for file, name in self.names.items()}
        self._imports = {
            file: {by_name[name] for name in names if name in by_name}
            for file, names in zip(
                self.files, _headers(toolchain, project, self.files), strict=True
            )
        }
        self._importers: dict[Path, set[Path]] = {}
        for file, imports in self._imports.items():
            for imported in imports:
                self._importers.setdefault(imported, set()).add(file)

    def in_order(self, files: Iterable[Path]) -> list[Path]:
        """The files, each after those that it imports."""
        wanted = dict.fromkeys(files)
        graph = {
            file: self._imports.get(file, ()) for file in sorted({*wanted, *self.below(wanted)})
        }
        try:
            return [file for file in TopologicalSorter(graph).static_order() if file in wanted]
        except CycleError as error:
            circle = " → ".join(map(str, error.args[1]))
            raise BadRequestError(f"These files import each other: {circle}") from None

    def below(self, files: Iterable[Path]) -> set[Path]:
        """All that the files import, directly or not."""
        return _reachable(self._imports, files)

    def above(self, files: Iterable[Path]) -> set[Path]:
        """All that imports one of the files, directly or not."""
        return _reachable(self._importers, files)


def _reachable(edges: Mapping[Path, set[Path]], start: Iterable[Path]) -> set[Path]:
    found: set[Path] = set()
    pending = list(start)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found


def _headers(toolchain: Toolchain, project: Path, files: list[Path]) -> list[list[Name]]:
    """What each file imports. A header that does not parse imports nothing, and fails to build."""
    replies = []
    for start in range(0, len(files), _FILES_A_CALL):
        paths = [project / file for file in files[start : start + _FILES_A_CALL]]
        replies += json.loads(run([toolchain.prefix / "bin/lean", "--deps-json", *paths]))[
            "imports"
        ]
    # Older versions have no `result` around the imports.
    lists = [(reply.get("result") or reply).get("imports") or [] for reply in replies]
    return [[name_of(each["module"]) for each in imports] for imports in lists]
