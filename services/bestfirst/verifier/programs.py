"""Builds our two Lean programs for a toolchain, with the optional parts that work on it."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel
from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.parts import PARTS, REQUIRED, failed_self_tests
from bestfirst.verifier.sandbox import Sandbox
from bestfirst.verifier.toolchain import OLDEST_VERSION, CommandError, Toolchain, run

SOURCES = Path(__file__).parent / "lean"
_PROGRAMS = ("worker", "checker")
_REPORT = "report.json"
_LEAN_ERROR = re.compile(r"^error: \S+\.lean:\d+:\d+: .*", re.MULTILINE)
_PORTABLE = "The portable backend is in use. It is slower, proves less, and has a weaker check."


class _Report(BaseModel):
    failures: dict[str, str] = {}  # the reasons, by part


def on_toolchain(toolchain: Toolchain, settings: Settings, console: Console) -> Environment:
    """With the backend that `lean_backend` asks for."""
    portable = Environment(
        toolchain, None, Sandbox.probe(toolchain.prefix), links=settings.cache_dir / "links"
    )
    if not wants_worker(toolchain, settings):
        too_old = f"The worker needs Lean {'.'.join(map(str, OLDEST_VERSION))}. {_PORTABLE}"
        return replace(portable, warnings=(too_old,) if settings.lean_backend == "auto" else ())
    try:
        folder = _ensure_built(portable, settings, console)
        failures = _Report.model_validate_json((folder / _REPORT).read_bytes()).failures
    except SetupError as error:
        failures = {REQUIRED: f"cannot be built. {error}"}
    if reason := failures.get(REQUIRED):
        reason = f"On Lean {toolchain.version} the worker {reason}"
        if settings.lean_backend == "worker":
            raise SetupError(f'{reason}\nSet lean_backend to "auto" to go on without it.')
        return replace(portable, warnings=(f"{_PORTABLE} {reason}",))
    warnings = tuple(
        f"{PARTS[part].title} is switched off. On Lean {toolchain.version} it {reason}"
        for part, reason in failures.items()
    )
    indexes = _index_folders(folder)
    return replace(
        portable, programs=folder, indexes=indexes, parts_off=tuple(failures), warnings=warnings
    )


def wants_worker(toolchain: Toolchain, settings: Settings) -> bool:
    return settings.lean_backend == "worker" or (
        settings.lean_backend == "auto" and toolchain.supported
    )


def package_folder(toolchain: Toolchain, settings: Settings) -> Path:
    """Where Lake builds. It is kept, so that a change of the sources builds only what it must."""
    digest = hashlib.sha256(f"{toolchain.prefix} {toolchain.commit}".encode()).hexdigest()
    return settings.cache_dir / "programs" / f"{toolchain.version}-{digest[:8]}"


def programs_folder(toolchain: Toolchain, settings: Settings) -> Path:
    digest = hashlib.sha256()
    for source in sorted([*SOURCES.rglob("*.lean"), SOURCES / "lakefile.toml"]):
        digest.update(source.read_bytes())
    return Path(f"{package_folder(toolchain, settings)}-{digest.hexdigest()[:16]}")


def _ensure_built(bare: Environment, settings: Settings, console: Console) -> Path:
    """Lean's verdict on our sources is kept. Any other failure raises, and is tried again."""
    toolchain = bare.toolchain
    folder, package = programs_folder(toolchain, settings), package_folder(toolchain, settings)

    def build() -> None:
        console.print(f"Building the worker for Lean {toolchain.version}: a few minutes, once.")
        with FileLock(f"{package}.lock"), console.status("Compiling"):
            shutil.copytree(SOURCES, package, copy_function=shutil.copyfile, dirs_exist_ok=True)
            failures = _build(toolchain, package, folder)
            if REQUIRED not in failures:
                built = replace(bare, programs=folder, indexes=_index_folders(folder))
                failed = failed_self_tests(built, PARTS.keys() - failures.keys())
                failures |= failed
                if failed and REQUIRED not in failed:
                    _link(toolchain, package, folder, failures)
        (folder / _REPORT).write_text(
            _Report(failures=failures).model_dump_json(), encoding="utf-8"
        )

    return conda.make_once(folder, console, build)


def _build(toolchain: Toolchain, package: Path, folder: Path) -> dict[str, str]:
    if not _link(toolchain, package, folder, ()):
        return {}
    if reason := _lake(toolchain, package, "+Bestfirst.Worker", "+Checker"):
        return {REQUIRED: reason}
    failures = {
        part: why for part in PARTS if (why := _lake(toolchain, package, f"+Bestfirst.{part}"))
    }
    reason = _link(toolchain, package, folder, failures)
    return {REQUIRED: reason} if reason else failures


def _link(
    toolchain: Toolchain, package: Path, folder: Path, without: Collection[str]
) -> str | None:
    parts = [f"Bestfirst.{part}" for part in PARTS if part not in without]
    main = "".join(f"import {module}\n" for module in ["Bestfirst.Worker", *parts])
    main += f"\ndef main := Worker.main [{', '.join(f'{part}.part' for part in parts)}]\n"
    (package / "Main.lean").write_text(main, encoding="utf-8")
    if reason := _lake(toolchain, package):
        return reason
    for name in _PROGRAMS:
        (folder / name).unlink(missing_ok=True)
        (folder / name).hardlink_to(package / ".lake/build/bin" / name)
    return None


def _lake(toolchain: Toolchain, package: Path, *targets: str) -> str | None:
    """Why the targets do not compile, if they do not."""
    try:
        run([toolchain.prefix / "bin/lake", "build", *targets], package, toolchain.variables)
    except CommandError as error:
        if found := _LEAN_ERROR.search(error.output):
            return f"does not compile: {found[0].removeprefix('error: ')}"
        raise
    return None


@cache
def _index_folders(programs: Path) -> tuple[Path, ...]:
    """The one beside the programs. If that is read-only, as in an image, also a temporary one."""
    with suppress(OSError):
        (programs / "indexes").mkdir(exist_ok=True)
    if os.access(programs / "indexes", os.W_OK):
        return (programs / "indexes",)
    scratch = tempfile.mkdtemp(prefix="bestfirst-indexes-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return programs / "indexes", Path(scratch)
