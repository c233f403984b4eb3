"""Confines Lean with bubblewrap: no network, no secrets, and nothing writable that outlives it."""

import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/localtime")
_SCRATCH_BYTES = 64 * 2**20  # `bv_decide` talks to its solver through temporary files


@dataclass(frozen=True)
class Sandbox:
    bwrap: str | None
    why_not: str = ""

    @classmethod
    @cache
    def probe(cls, toolchain_prefix: Path) -> "Sandbox":
        """Docker's and Ubuntu's default policies forbid bubblewrap even where it is installed."""
        bwrap = shutil.which("bwrap") or shutil.which("bwrap", path=toolchain_prefix / "bin")
        if bwrap is None:
            return cls(None, "bubblewrap (bwrap) is not installed; it needs Linux")
        lean = toolchain_prefix / "bin/lean"
        command = cls(bwrap).wrap([str(lean), "--version"], [toolchain_prefix], {})
        trial = subprocess.run(command, capture_output=True, text=True)
        return cls(None, trial.stderr.strip()) if trial.returncode else cls(bwrap)

    def wrap(
        self,
        command: list[str],
        readable: Iterable[Path],
        variables: dict[str, str],
        writable: Path | None = None,
    ) -> list[str]:
        if self.bwrap is None:
            return command
        words = [self.bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        words += ["--proc", "/proc", "--dev", "/dev", "--size", str(_SCRATCH_BYTES)]
        words += ["--tmpfs", "/tmp", "--clearenv"]
        for path in (*_SYSTEM, *map(str, readable)):
            words += ["--ro-bind-try", path, path]
        if writable:
            words += ["--bind", str(writable), str(writable)]
        for name, value in variables.items():
            words += ["--setenv", name, value]
        for path in ("/proc", "/dev", "/"):
            words += ["--remount-ro", path]
        return [*words, "--chdir", "/", "--", *command]
