"""An environment: a toolchain, and the compiled libraries that a file may import."""

import hashlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from bestfirst.core.contracts.wire import Check, Trust
from bestfirst.core.scores import PROJECT_FILE
from bestfirst.verifier.project.builds import Build
from bestfirst.verifier.project.data_files import data_files
from bestfirst.verifier.toolchain.find import Toolchain
from bestfirst.verifier.toolchain.sandbox import Sandbox

Program = Literal["worker", "checker", "dojo", "server", "lean", "leanchecker"]
OWN_PROGRAMS = ("worker", "checker", "dojo")
_SCRIPTS = Path(__file__).parents[1] / "backends/dojo"


@dataclass(frozen=True)
class Environment:
    toolchain: Toolchain
    programs: Path | None  # None for the portable backend
    sandbox: Sandbox
    header: str = ""  # serves input that has no imports
    lean_path: tuple[Path, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[Path, ...] = ()
    plugins: tuple[Path, ...] = ()
    module: str = "_stdin"
    project: Path | None = None
    file: Path | None = None  # the one of the project's files that it is for
    data: tuple[tuple[Path, int], ...] = ()  # the `data_files` of that file
    traced: Path | None = None  # LeanDojo's copy of the repository
    build: Build = field(default_factory=Build)  # changes when a library is built again
    indexes: tuple[Path, ...] = ()  # folders of lemma indexes; new ones go into the last
    is_interpreted: bool = False  # its native programs are still being compiled
    parts_off: tuple[str, ...] = ()  # the worker's optional parts that it lacks
    questions_off: tuple[str, ...] = ()  # that those would have answered
    warnings: tuple[str, ...] = ()  # for every result
    artifacts: tuple[Path, ...] = ()  # folders of Lake's cache, which `lean_path` has links into
    links: Path | None = None  # where such links are kept
    ask_lake: Callable[[], "Environment"] | None = field(
        default=None, compare=False
    )  # for it again

    @cached_property
    def fingerprint(self) -> str:
        build = self.build.digest
        facts = (
            self.toolchain.commit,
            self.header,
            self.lean_path,
            self.options,
            build,
            self.check,
        )
        return hashlib.sha256(repr(facts).encode()).hexdigest()

    @property
    def scores(self) -> Path | None:
        """The file of the project's learned scores, if it has one."""
        file = self.project and self.project / PROJECT_FILE
        return file if file and file.is_file() else None

    @property
    def check(self) -> Check:
        if self.programs:
            return "kernel"
        return "leanchecker" if self.toolchain.has_leanchecker else "audit"

    @property
    def trust(self) -> Trust:
        why_not = self.sandbox.why_not or "bubblewrap (bwrap) does not start"
        return Trust(
            lean=self.toolchain.version,
            check=self.check,
            no_sandbox=None if self.sandbox.bwrap else why_not,
            kernel_bugs=self.toolchain.kernel_warning,
        )

    @property
    def variables(self) -> dict[str, str]:
        """All that Lean gets of the process environment."""
        return {
            "LEAN_BACKTRACE": "0",  # printing one for a panic takes longer than most tactics
            "LEAN_SYSROOT": str(self.toolchain.prefix),
            "LEAN_PATH": os.pathsep.join(map(str, self.lean_path)),
            "PATH": f"{self.toolchain.prefix / 'bin'}{os.pathsep}{os.defpath}",
        }

    def as_built_now(self) -> "Environment":
        data = data_files(self.file, self.project) if self.file and self.project else ()
        if data != self.data:
            return replace(self, data=data).as_built_now()
        if self.build.is_current():
            return self
        folders = self.lean_path[bool(self.artifacts) :]
        now = replace(self, build=Build.read(folders, (*self.dynlibs, *self.plugins)))
        has_links = self.build.digest and (now.build.cached or self.artifacts)
        return self.ask_lake() if has_links and self.ask_lake and now != self else now

    def command(self, program: Program, *arguments: str, writable: Path | None = None) -> list[str]:
        """Runs the program in the sandbox."""
        readable = [self.toolchain.prefix, *self.lean_path, *self.dynlibs, *self.plugins]
        readable += self.artifacts
        if self.file and self.data:  # a path with `..` goes through the file's folder
            readable += [self.file, *(path for path, _ in self.data)]
        if program == "dojo":
            assert self.traced
            words = [sys.executable, "-I", str(_SCRIPTS / "driver.py")]
            readable += [self.traced, _SCRIPTS, Path(sys.prefix), Path(sys.base_prefix)]
        elif program == "leanchecker":
            words = [str(self.toolchain.prefix / "bin/leanchecker")]
        elif program in ("lean", "server"):
            words = [str(self.toolchain.prefix / "bin/lean")]
            words += [f"-D{name}={value}" for name, value in self.options]
            words += [f"--load-dynlib={path}" for path in self.dynlibs]
            words += [f"--plugin={path}" for path in self.plugins]
            words += ["--worker", "-Dserver.reportDelayMs=0"] if program == "server" else []
        else:
            assert self.programs
            words = [str(self.programs / program)]
            readable += [self.programs, *self.indexes]
        return self.sandbox.wrap([*words, *arguments], readable, self.variables, writable)
