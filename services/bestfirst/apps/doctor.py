"""`bestfirst doctor`: says what is missing and how to mend it. It installs nothing."""

import asyncio
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console

from bestfirst.core.contracts.errors import BestfirstError
from bestfirst.core.contracts.verifier import Source
from bestfirst.core.runtime import conda
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.programs import programs_folder, wants_worker
from bestfirst.verifier.environments.registry import Environments, prepare_environment
from bestfirst.verifier.service import LeanVerifier
from bestfirst.verifier.toolchain.find import TESTED_VERSION, find_toolchain

_INSTALL_GB = 9  # the archive, its unpacked copy, and the worker's build
_STYLES = {"ok": "green", "note": "yellow", "missing": "red"}
Findings = Iterator[tuple[str, str]]


def doctor(settings: Settings, console: Console) -> bool:
    healthy = True
    for level, text in (*_folders(settings), *_lean(settings, console)):
        console.print(f"{level:8}{text}", style=_STYLES[level])
        healthy &= level != "missing"
    return healthy


def _existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.absolute().parents) if path.exists())


def _folders(settings: Settings) -> Findings:
    for name, folder in (("data_dir", settings.data_dir), ("cache_dir", settings.cache_dir)):
        if _existing(folder).is_dir() and os.access(_existing(folder), os.W_OK):
            yield "ok", f"{name} is {folder}"
        else:
            yield "missing", f"{folder} cannot be written. Set BESTFIRST_{name.upper()}."


def _lean(settings: Settings, console: Console) -> Findings:
    try:
        toolchain = find_toolchain(settings)
        if toolchain is None:
            yield "missing", f"Lean {TESTED_VERSION} or newer. `bestfirst setup` installs it."
            if (free := shutil.disk_usage(_existing(settings.cache_dir)).free / 1e9) < _INSTALL_GB:
                yield "missing", f"Disk space: that needs {_INSTALL_GB} GB; {free:.0f} are free."
            return
        yield "ok", f"Lean {toolchain.version} in {toolchain.prefix}"
        if toolchain.version != TESTED_VERSION:
            yield "note", f"Only Lean {TESTED_VERSION} is tested."
        if warning := toolchain.kernel_warning:
            yield "note", warning
        is_built = conda.is_complete(programs_folder(toolchain, settings))
        if wants_worker(toolchain, settings) and not is_built:
            yield "missing", "The worker for this Lean. `bestfirst setup` builds it."
            return
        environment = prepare_environment(settings, console, settings.project, settings.header)
        yield from (("note", warning) for warning in environment.warnings)
        if environment.sandbox.bwrap:
            yield "ok", f"Submitted Lean is confined by {environment.sandbox.bwrap}"
        else:
            yield "note", f"No sandbox: {environment.sandbox.why_not}. See docs/security.md."
        if reason := asyncio.run(_trial(settings, Environments(environment))):
            yield "missing", f"A trial proof fails; check the `header` setting. {reason}"
        else:
            yield "ok", f"A trial proof passes the final check ({environment.check})"
    except BestfirstError as error:
        yield "missing", str(error)


async def _trial(settings: Settings, environments: Environments) -> str | None:
    verifier = LeanVerifier(settings, environments)
    try:
        return (await verifier.verify(Source("theorem t : True := sorry"), "trivial")).reason
    finally:
        await verifier.close()
