"""Builds our two Lean programs for a toolchain, with the optional parts that work on it."""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from filelock import FileLock
from pydantic import BaseModel
from rich.console import Console

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime import conda, pruning
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.parts import PARTS, REQUIRED, run_self_tests
from bestfirst.verifier.project.environment import Environment
from bestfirst.verifier.toolchain.find import OLDEST_VERSION, CommandError, Toolchain, run
from bestfirst.verifier.toolchain.sandbox import Sandbox

SOURCES = Path(__file__).parents[1] / "lean"
_PROGRAMS = ("worker", "checker")
_REPORT = "report.json"
_LEAN_ERROR = re.compile(r"^error: \S+\.lean:\d+:\d+: .*", re.MULTILINE)
_PORTABLE = "The portable backend is in use. It is slower, proves less, and has a weaker check."


class _Report(BaseModel):
    failures: dict[str, str] = {}  # the reasons, by part
    # The same for self-tests that got no answer. An earlier release counted those as failures.
    unfinished: dict[str, str] | None = None

    @property
    def is_final(self) -> bool:
        if self.unfinished is None:
            return not any("self-test" in reason for reason in self.failures.values())
        return not self.unfinished

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / _REPORT).read_bytes())


def on_toolchain(toolchain: Toolchain, settings: Settings, console: Console) -> Environment:
    """With the backend that `lean_backend` asks for."""
    portable, folder = without_worker(toolchain, settings), programs_folder(toolchain, settings)
    for used in (folder, package_folder(toolchain, settings)):
        pruning.mark_used(used)
    for kind in ("programs", "links"):
        pruning.prune(settings.cache_dir / kind)
    if not wants_worker(toolchain, settings):
        too_old = f"The worker needs Lean {'.'.join(map(str, OLDEST_VERSION))}. {_PORTABLE}"
        return replace(portable, warnings=(too_old,) if settings.lean_backend == "auto" else ())
    try:
        report = _ensure_built(portable, settings, console)
        failures = report.failures | (report.unfinished or {})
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
        portable,
        programs=folder,
        indexes=indexes,
        parts_off=tuple(failures),
        questions_off=tuple(question for part in failures for question in PARTS[part].questions),
        warnings=warnings,
    )


def without_worker(toolchain: Toolchain, settings: Settings) -> Environment:
    sandbox = Sandbox.probe(toolchain.prefix)
    return Environment(toolchain, None, sandbox, links=settings.cache_dir / "links")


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


def share_built(package: Path) -> float:
    """Each module is elaborated, and then compiled from C."""
    build, modules = package / ".lake/build", len([*SOURCES.rglob("*.lean")])
    done = len([*build.glob("lib/**/*.olean"), *build.glob("ir/**/*.c.o.export")])
    return min(done / (2 * modules), 0.99)


@dataclass(frozen=True)
class _Progress:
    package: Path

    def __rich__(self) -> str:
        return f"Compiling the worker: {share_built(self.package):.0%}"


def _ensure_built(bare: Environment, settings: Settings, console: Console) -> _Report:
    """Compile errors and wrong answers are kept. Any other failure is tried again next time."""
    toolchain = bare.toolchain
    folder, package = programs_folder(toolchain, settings), package_folder(toolchain, settings)

    def build() -> None:
        with FileLock(f"{package}.lock"), console.status(_Progress(package), refresh_per_second=2):
            shutil.copytree(SOURCES, package, copy_function=shutil.copyfile, dirs_exist_ok=True)
            broken = _build(toolchain, package, folder)
            report = _tested(bare, folder, broken)
            if report.failures != broken and REQUIRED not in report.failures:
                _link(toolchain, package, folder, report.failures)
            (draft := folder / f"{_REPORT}.draft").write_text(report.model_dump_json(), "utf-8")
            draft.replace(folder / _REPORT)

    def first_build() -> None:
        console.print(f"Building the worker for Lean {toolchain.version}: a few minutes, once.")
        build()

    if not conda.is_complete(folder):
        conda.make_once(folder, console, first_build)
    elif not (report := _Report.read(folder)).is_final:
        if not os.access(folder, os.W_OK):  # as in an image
            return _tested(bare, folder, report.failures)
        console.print("Testing the worker again.")
        build()
    return _Report.read(folder)


def _tested(bare: Environment, folder: Path, broken: dict[str, str]) -> _Report:
    """Runs the self-tests of the parts that are not `broken`."""
    if REQUIRED in broken:
        return _Report(failures=broken, unfinished={})
    built = replace(bare, programs=folder, indexes=_index_folders(folder))
    tests = run_self_tests(built, [part for part in PARTS if part not in broken])
    return _Report(failures=broken | tests.failed, unfinished=tests.unfinished)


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
        built, placed = package / ".lake/build/bin" / name, folder / name
        if not (placed.exists() and placed.samefile(built)):
            (draft := folder / f"{name}.draft").unlink(missing_ok=True)
            draft.hardlink_to(built)
            draft.replace(placed)  # another process may be about to start it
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
