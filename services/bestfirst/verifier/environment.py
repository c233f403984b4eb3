"""An environment: a toolchain, and the compiled libraries that a file may import."""

import hashlib
import os
import sys
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from bestfirst.verifier.builds import Build
from bestfirst.verifier.sandbox import Sandbox
from bestfirst.verifier.toolchain import Toolchain

Program = Literal["worker", "checker", "dojo"]
_SCRIPTS = Path(__file__).parent / "dojo"


@dataclass(frozen=True)
class Environment:
    toolchain: Toolchain
    programs: Path | None  # None on a toolchain that they do not compile on
    sandbox: Sandbox
    header: str = ""  # serves input that has no imports
    lean_path: tuple[Path, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[Path, ...] = ()
    plugins: tuple[Path, ...] = ()
    module: str = "_stdin"
    traced: Path | None = None  # LeanDojo's copy of the repository
    build: Build = field(default_factory=Build)  # changes when a library is built again
    indexes: tuple[Path, ...] = ()  # folders of lemma indexes; new ones go into the last

    @cached_property
    def fingerprint(self) -> str:
        build = self.build.digest
        facts = (self.toolchain.commit, self.header, self.lean_path, self.options, build)
        return hashlib.sha256(repr(facts).encode()).hexdigest()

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
        if self.build.is_current():
            return self
        return replace(self, build=Build.read(self.lean_path, (*self.dynlibs, *self.plugins)))

    def command(self, program: Program, *arguments: str, writable: Path | None = None) -> list[str]:
        """Runs the program in the sandbox."""
        readable = [self.toolchain.prefix, *self.lean_path, *self.dynlibs, *self.plugins]
        if program == "dojo":
            assert self.traced
            words = [sys.executable, "-I", str(_SCRIPTS / "driver.py")]
            readable += [self.traced, _SCRIPTS, Path(sys.prefix), Path(sys.base_prefix)]
        else:
            assert self.programs
            words = [str(self.programs / program)]
            readable += [self.programs, *self.indexes]
        return self.sandbox.wrap([*words, *arguments], readable, self.variables, writable)
