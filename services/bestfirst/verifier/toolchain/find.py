"""Finds the user's Lean, or installs one."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import ProjectError, SetupError
from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain import elan

TESTED_VERSION = "4.33.0"
OLDEST_VERSION = (4, 33)  # that the worker is written for
MANAGED = "managed"
_KERNEL_FIXED = (4, 34, 1)  # the last release known to mend a soundness bug
_ELAN_TOOLCHAIN = f"leanprover/lean4:v{TESTED_VERSION}"
_GET_ELAN = "curl -sSf https://elan.lean-lang.org/elan-init.sh | sh -s -- -y"


@dataclass(frozen=True)
class Toolchain:
    prefix: Path
    version: str
    commit: str

    @classmethod
    def of(cls, *lean: str | Path, cwd: Path | None = None) -> "Toolchain":
        """The toolchain behind a command that runs `lean`."""
        prefix = Path(run([*lean, "--print-prefix"], cwd=cwd).strip()).resolve()
        return cls.at(prefix)

    @classmethod
    def at(cls, prefix: Path) -> "Toolchain":
        banner = run([prefix / "bin/lean", "--version"])
        version = re.search(r"version ([\w.-]+)", banner)
        if not version:
            raise SetupError(
                f"{prefix}/bin/lean is not Lean 4: it calls itself {banner.strip()!r}."
            )
        return cls(prefix, version[1], banner.strip())

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:3]))

    @property
    def supported(self) -> bool:
        return self.release >= OLDEST_VERSION

    @property
    def kernel_warning(self) -> str | None:
        if self.release >= _KERNEL_FIXED:
            return None
        fixed = ".".join(map(str, _KERNEL_FIXED))
        return (
            f"Lean {self.version} is older than {fixed}, which fixes ways to prove `False`. "
            "Mind that before you trust a proof from a stranger."
        )

    @property
    def has_leanchecker(self) -> bool:
        return (self.prefix / "bin/leanchecker").is_file()

    @property
    def sources(self) -> Path:
        return self.prefix / "src/lean"

    @property
    def variables(self) -> dict[str, str]:
        """For Lake, as elan would start it. It finds `lean` and the C compiler on PATH."""
        path = f"{self.prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"
        return {**os.environ, **elan.variables(self.prefix), "PATH": path}


class CommandError(SetupError):
    def __init__(self, command: Sequence[str | Path], output: str) -> None:
        super().__init__(f"`{' '.join(map(str, command))}` failed:\n{output.strip()[-2000:]}")
        self.output = output


def run(
    command: Sequence[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    except OSError as error:
        raise SetupError(f"Cannot run {command[0]}: {error.strerror}.") from None
    if done.returncode:
        raise CommandError(command, done.stdout + done.stderr)
    return done.stdout


def _managed_prefix(settings: Settings) -> Path:
    return settings.cache_dir / "toolchains" / f"lean-{TESTED_VERSION}"


def _on_path() -> Toolchain | None:
    lean = shutil.which("lean")
    if lean is None:
        return None
    if not Path(lean).with_name("elan").exists():
        prefix = Path(lean).resolve().parent.parent
        is_whole = (prefix / "lib/lean/Init.olean").exists()  # and not a wrapper script
        return Toolchain.at(prefix) if is_whole else Toolchain.of(lean)
    # Asking elan's `lean` anything can start a download, so go to what elan has installed.
    installed = [Toolchain.of(prefix / "bin/lean") for prefix in elan.installed()]
    usable = [toolchain for toolchain in installed if toolchain.supported]
    return max(usable, key=lambda toolchain: toolchain.release, default=None)


def find_toolchain(settings: Settings) -> Toolchain | None:
    """The Lean to use, if it is on this machine already."""
    if settings.lean not in (None, MANAGED):
        return Toolchain.of(str(settings.lean))
    if settings.lean is None and (own := _on_path()) and own.supported:
        return own
    prefix = _managed_prefix(settings)
    return Toolchain.at(prefix.resolve()) if conda.is_complete(prefix) else None


def ensure_toolchain(settings: Settings, console: Console) -> Toolchain:
    if found := find_toolchain(settings):
        return found
    if (platform.system(), platform.machine()) == ("Linux", "x86_64"):
        specs = [f"lean4 =={TESTED_VERSION}", "bubblewrap"]
        return Toolchain.of(conda.install(_managed_prefix(settings), specs, console) / "bin/lean")
    installer = shutil.which("elan")
    if installer is None:
        raise SetupError(
            f"Lean {TESTED_VERSION} is missing, and conda-forge has no build for this machine. "
            f"Install elan, open a new terminal and try again:\n  {_GET_ELAN}"
        )
    with console.status(f"Installing {_ELAN_TOOLCHAIN} with elan (about 600 MB, once)"):
        return Toolchain.of(installer, "run", "--install", _ELAN_TOOLCHAIN, "lean")


def project_toolchain(project: Path, settings: Settings, console: Console) -> Toolchain:
    """The one that elan would use in the project, since no other can read its builds."""
    name = elan.chosen_name(project)
    if name is None:
        return ensure_toolchain(settings, console)
    if prefix := elan.prefix_of(name):
        return Toolchain.of(prefix / "bin/lean")
    version = name.rpartition(":")[2].removeprefix("v")
    if (own := find_toolchain(settings)) and own.version == version:
        return own
    if version == TESTED_VERSION:
        return ensure_toolchain(settings.model_copy(update={"lean": MANAGED}), console)
    raise ProjectError(
        f"{project} needs {name}, which is not installed. Run `elan toolchain install {name}`, "
        "or set BESTFIRST_LEAN to that version's `lean`."
    )
