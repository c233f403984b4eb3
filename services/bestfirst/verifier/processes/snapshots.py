"""Snapshots of slow imports, from which a new worker starts in a fraction of the time.

A process that has run nothing but the imports writes one. So a final check that starts from it
still owes nothing to submitted code. They last as long as the pool.
"""

import logging
import os
import shutil
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path

import psutil

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.verifier.processes.imports import ImportFailedError, Imports

log = logging.getLogger(__name__)

PART = "Snapshots"
_FEWEST_MODULES = 2500  # all of Lean has fewer, and is imported in about a second
_MOST_KEPT = 4  # one of Mathlib's size takes some 100 MB of disk

_Key = tuple[str, str, Path | None]


class Snapshots:
    def __init__(self) -> None:
        self._slow: set[_Key] = set()
        self._tried: set[_Key] = set()
        self._files: dict[_Key, Path] = {}  # the one used longest ago comes first

    def file(self, imports: Imports) -> Path | None:
        if imports.program == "worker" and (found := self._files.pop(_key(imports), None)):
            return self._files.setdefault(_key(imports), found)
        return None

    def note_import(self, imports: Imports, modules: float) -> None:
        """Native libraries have initializers of their own, which a snapshot would not run."""
        environment = imports.environment
        is_plain = not (environment.dynlibs or environment.plugins or PART in environment.parts_off)
        if modules >= _FEWEST_MODULES and imports.program == "worker" and is_plain:
            self._slow.add(_key(imports))

    def is_wanted(self, imports: Imports) -> bool:
        return _key(imports) in self._slow and _key(imports) not in self._tried

    async def make(self, imports: Imports, write: Callable[[Path], Awaitable[None]]) -> None:
        """`write` gets the file's path. If it fails, workers go on importing."""
        if not self.is_wanted(imports):
            return
        self._tried.add(key := _key(imports))
        _delete_abandoned(parent := imports.environment.indexes[-1])
        folder = Path(tempfile.mkdtemp(prefix=f"snapshot-{os.getpid()}-", dir=parent))
        try:
            await write(folder / "imports")
            self._files[key] = folder / "imports"
        except (UnavailableError, ImportFailedError) as error:
            log.warning("No snapshot of the imports could be saved: %s", error)
        finally:
            if key not in self._files:
                shutil.rmtree(folder, ignore_errors=True)
        if len(self._files) > _MOST_KEPT:
            self._tried.discard(oldest := next(iter(self._files)))
            self._delete(oldest)

    def give_up(self, imports: Imports) -> None:
        self._delete(_key(imports))

    def close(self) -> None:
        for key in list(self._files):
            self._delete(key)

    def _delete(self, key: _Key) -> None:
        if file := self._files.pop(key, None):
            shutil.rmtree(file.parent, ignore_errors=True)


def _delete_abandoned(parent: Path) -> None:
    for folder in parent.glob("snapshot-*-*"):
        if not psutil.pid_exists(int(folder.name.split("-")[1])):
            shutil.rmtree(folder, ignore_errors=True)


def _key(imports: Imports) -> _Key:
    return imports.environment.fingerprint, imports.header, imports.environment.programs
