"""Builds a project's files with Lake, and says what Lake found in each."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Self

from bestfirst.core.contracts.errors import ProjectError
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.commands import imported_modules
from bestfirst.core.runtime.files import read_text
from bestfirst.verifier.project.lake import lake, lake_log, prepare_to_build, setup_file
from bestfirst.verifier.project.modules import Modules, name_of
from bestfirst.verifier.toolchain.find import Toolchain

# Lake puts a message's severity before its place, and Lean puts it after.
_MESSAGE = re.compile(
    r"^(?:(?P<before>error|warning): )?(?P<file>.+?\.lean):(?:(?P<line>\d+):(?P<column>\d+):)? "
    r"(?:(?P<after>error|warning)(?:\([\w.]+\))?: )?(?P<message>.*)",
    re.MULTILINE,
)
_FAILURES = re.compile(r"logged failures:\n((?:- .*\n?)+)")
_USES_SORRY = re.compile(r"declaration uses [`']sorry[`']")
_OUTDATED = re.compile("has been deprecated|^Ambiguous namespace|of class type")
_LONGEST_LOG = 2000


class Outcome(Enum):
    BUILT = auto()
    FAILED = auto()
    BLOCKED = auto()  # Lake did not get to it, since something that it needs does not build


@dataclass
class FileBuild:
    outcome: Outcome = Outcome.BUILT
    errors: list[Diagnostic] = field(default_factory=list)  # with the first line of each message
    sorries: int = 0  # the declarations that Lean has warned of
    is_outdated: bool = False  # Lean has warned of something that an upgrade mends

    @property
    def uses_sorry(self) -> bool:
        return bool(self.sorries)

    @property
    def holes(self) -> int:
        """An estimate."""
        return self.sorries + len(self.errors)

    @property
    def built(self) -> bool:
        return self.outcome is Outcome.BUILT

    @property
    def fault(self) -> str:
        return self.errors[0].summary if self.errors else "run `lake build` for the cause"


class LakeProject:
    """Files are named by their paths from `root`. Nothing is fetched."""

    def __init__(self, toolchain: Toolchain, root: Path, modules: Modules | None = None) -> None:
        prepare_to_build(toolchain, root)
        self.root = root
        self.modules = modules or Modules(toolchain, root)
        self._toolchain = toolchain

    def copied_to(self, root: Path) -> Self:
        return type(self)(self._toolchain, root, self.modules)

    def with_new_imports(self) -> Self:
        return type(self)(self._toolchain, self.root)

    def build(self, files: Collection[Path]) -> dict[Path, FileBuild]:
        """One build serves all the modules. A file that is in no library is compiled by itself."""
        found = {file: FileBuild() for file in files}
        names = self.modules.names
        if modules := [file for file in files if file in names]:
            targets = ["+" + ".".join(f"«{part}»" for part in names[file]) for file in modules]
            self._read(*lake_log(self._toolchain, self.root, "build", *targets), modules, found)
        for file in files:
            if file not in names:
                passed, log = lake_log(self._toolchain, self.root, "lean", str(self.root / file))
                self._read_messages(log, {file: found[file]})
                if not passed:
                    found[file].outcome = Outcome.FAILED if found[file].errors else Outcome.BLOCKED
        return found

    def build_imports(self, file: Path) -> None:
        try:
            setup_file(self._toolchain, self.root, self.root / file)
        except ProjectError as error:
            listed = _FAILURES.search(str(error))
            cause = f" Mend first:\n{listed[1].rstrip()}" if listed else f"\n{error}"
            raise ProjectError(f"What it imports does not build.{cause}") from None

    def may_hide_sorry(self, file: Path) -> bool:
        """Whether a file that built without a warning could still have a `sorry`.

        A module that has one names `sorryAx`. An `example` leaves nothing in its module.
        """
        name = self.modules.names.get(file, ())
        parts = [
            part
            for folder in (self._libraries if name else ())
            for suffix in ("olean", "olean.server", "olean.private")
            if (part := folder.joinpath(*name[:-1], f"{name[-1]}.{suffix}")).is_file()
        ]
        text = (self.root / file).read_bytes()
        is_silent = b"warn.sorry" in text or "sorry" in self.modules.configuration
        unseen = is_silent and (b"example" in text or not parts)
        return unseen or any(b"sorryAx\0" in part.read_bytes() for part in parts)

    @cached_property
    def source_folders(self) -> list[Path]:
        """Those of the project, of its dependencies and of Lean."""
        listed = lake(self._toolchain, self.root, "env", "printenv", "LEAN_SRC_PATH")
        folders = [self.root / folder for folder in listed.strip().split(":")]
        folders.append(self._toolchain.prefix / "src/lean")
        return list(dict.fromkeys(folder.resolve() for folder in folders))

    def digest_below(self, file: Path) -> str:
        """Of the compiled modules that the file imports, outside Lean's own libraries.

        Lake's trace of a module has the hash of all that the module was built from.
        """
        digest = hashlib.sha256()
        for module in sorted(imported_modules(read_text(self.root / file))):
            *folders, last = name_of(module)
            for trace in (each.joinpath(*folders, f"{last}.trace") for each in self._libraries):
                if trace.is_file():
                    found = re.search(rb'"depHash":\s*"?(\w+)', text := trace.read_bytes())
                    digest.update(found[1] if found else text)
        return digest.hexdigest()

    @cached_property
    def _libraries(self) -> list[Path]:
        listed = lake(self._toolchain, self.root, "env", "printenv", "LEAN_PATH")
        return [self.root / folder for folder in listed.strip().split(":")]

    def _read(
        self, passed: bool, log: str, modules: list[Path], found: dict[Path, FileBuild]
    ) -> None:
        self._read_messages(log, {file: found[file] for file in modules})
        if passed:
            return
        if not (listed := _FAILURES.search(log)):
            raise ProjectError(
                f"`lake build` failed in {self.root}:\n{log[-_LONGEST_LOG:].strip()}"
            )
        files = {name: file for file, name in self.modules.names.items()}
        failures = [name_of(line[2:].partition(":")[0]) for line in listed[1].splitlines()]
        failed = {files[name] for name in failures if name in files}
        # A failure outside the project, as in a dependency, may have held up any module.
        is_foreign = any(name not in files for name in failures)
        blocked = set(modules) if is_foreign else self.modules.above(failed)
        for file in modules:
            if file in failed:
                found[file].outcome = Outcome.FAILED
            elif file in blocked:
                found[file].outcome = Outcome.BLOCKED

    def _read_messages(self, log: str, found: dict[Path, FileBuild]) -> None:
        by_target = {(self.root / file).resolve(): build for file, build in found.items()}
        for file, message in _messages(log):
            if build := by_target.get((self.root / file).resolve()):
                build.sorries += bool(_USES_SORRY.match(message.message))
                build.is_outdated |= bool(_OUTDATED.search(message.message))
                build.errors += [message] if message.severity == "error" else []


def _messages(log: str) -> Iterator[tuple[str, Diagnostic]]:
    for found in _MESSAGE.finditer(log):
        if severity := found["before"] or found["after"]:
            place = {"line": found["line"] or 1, "column": found["column"] or 0}
            fields = place | {"severity": severity, "message": found["message"]}
            yield found["file"], Diagnostic.model_validate(fields)
