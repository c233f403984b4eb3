"""An environment: a toolchain, and the compiled libraries that a file may import."""

import hashlib
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.sandbox import Sandbox
from bestfirst.verifier.toolchain import Toolchain, ensure_programs, ensure_toolchain


@dataclass(frozen=True)
class Environment:
    toolchain: Toolchain
    programs: Path
    sandbox: Sandbox
    header: str = ""  # serves input that has no imports
    lean_path: tuple[Path, ...] = ()
    options: tuple[tuple[str, str], ...] = ()
    dynlibs: tuple[Path, ...] = ()
    plugins: tuple[Path, ...] = ()
    module: str = "_stdin"

    @cached_property
    def fingerprint(self) -> str:
        facts = (self.toolchain.commit, self.header, self.lean_path, self.options)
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

    def confine(self, command: list[str]) -> list[str]:
        readable = [self.toolchain.prefix, self.programs, *self.lean_path]
        return self.sandbox.wrap(command, [*readable, *self.dynlibs, *self.plugins], self.variables)


def prepare_environment(settings: Settings, console: Console) -> Environment:
    """The service's own environment. Installs and builds whatever it lacks."""
    toolchain = ensure_toolchain(settings, console)
    programs = ensure_programs(toolchain, settings, console)
    return Environment(toolchain, programs, Sandbox.probe(toolchain.prefix), settings.header)
