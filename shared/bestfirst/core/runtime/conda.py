"""Installs programs from conda-forge into the cache."""

import asyncio
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console

from bestfirst.core.contracts.errors import SetupError

_MARKER = ".complete"


def is_complete(folder: Path) -> bool:
    return (folder / _MARKER).exists()


def make_once(folder: Path, console: Console, make: Callable[[], None]) -> Path:
    """Fill `folder` unless that has been done. The marker comes last, so interrupting is safe."""
    if is_complete(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        console.print(f"Waiting for another process that is setting up {folder}")
        lock.acquire()
    try:
        if not is_complete(folder):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            make()
            (folder / _MARKER).touch()
    finally:
        lock.release()
    return folder


def install(prefix: Path, specs: Sequence[str], console: Console) -> Path:
    """Conda packages hold their own path, so they go straight to where they will stay."""

    async def download() -> None:
        import rattler  # only a first run pays for the import

        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        megabytes = sum(record.size or 0 for record in records) / 1e6
        console.print(
            f"Installing {', '.join(specs)} from conda-forge into {prefix}: {megabytes:.0f} MB "
            "to download, once. It is safe to interrupt."
        )
        packages = prefix.with_name(f"{prefix.name}.packages")
        await rattler.install(records, prefix, packages, show_progress=console.is_terminal)
        shutil.rmtree(packages)

    def make() -> None:
        try:
            asyncio.run(download())
        except Exception as error:  # rattler's errors have no common base
            raise SetupError(f"Cannot install {specs[0]} from conda-forge: {error}") from error

    return make_once(prefix, console, make)
