"""The lemma indexes of imports, on disk. A module is indexed once, and every worker maps it.

An index covers some modules, and a JSON file beside it lists them with their build times. A set of
imports uses each index that covers any of its modules, and gets new ones for the rest.
"""

import asyncio
import json
import logging
import os
import tempfile
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.verifier.processes.imports import ImportFailedError, Imports
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.processes.process import retrying
from bestfirst.verifier.project.environment import Environment

log = logging.getLogger(__name__)

Module = tuple[str, ...]  # the parts of its name
_WAIT_SECONDS = 3  # from the start of a build. After that, searches go on and ask again later
_BUILD_SECONDS = 3600
_BATCH_MODULES = 400
_KNOWN_IMPORTS = 256


Stamp = tuple[str, int]  # a module's compiled file, and when that was built
Stamps = dict[Module, Stamp]


@dataclass
class Coverage:
    """What one set of imports has."""

    files: list[str]
    missing: Stamps
    seen: int = 0  # of the indexes that this process has written


@dataclass(frozen=True)
class _Build:
    task: asyncio.Task[None]
    wait_until: float


class Indexes:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._known: LRUCache[tuple[Environment, str], Coverage] = LRUCache(_KNOWN_IMPORTS)
        self._written: list[tuple[Path, set[Stamp]]] = []
        self._building: dict[Stamp, _Build] = {}

    async def coverage(self, imports: Imports) -> Coverage:
        key = imports.environment, imports.header
        if key not in self._known:
            modules, seen = await self._pool.modules_of(imports), len(self._written)
            found = await asyncio.to_thread(_survey, imports.environment, modules)
            self._known.setdefault(key, replace(found, seen=seen))
        coverage = self._known[key]
        for file, stamps in self._written[coverage.seen :]:
            left = {name: stamp for name, stamp in coverage.missing.items() if stamp not in stamps}
            if len(left) < len(coverage.missing) and file.parent in imports.environment.indexes:
                coverage.files.append(str(file))
                coverage.missing = left
        coverage.seen = len(self._written)
        return coverage

    async def complete(self, imports: Imports, *, wait: bool = False) -> bool:
        """Has the missing modules indexed, and says whether they are.

        Without `wait`, a few modules are waited for briefly, and a large library not at all.
        """
        missing, now = (await self.coverage(imports)).missing, asyncio.get_running_loop().time()
        new = {name: stamp for name, stamp in missing.items() if stamp not in self._building}
        for batches in _batches(imports.environment, new):
            behind = len(batches) > 1 and not wait
            task = self._pool.own(self._build(imports, batches, behind=behind))
            build = _Build(task, now if behind else now + _WAIT_SECONDS)
            self._building |= {stamp: build for batch in batches for stamp in batch.values()}
        if builds := {self._building[stamp] for stamp in missing.values()}:
            seconds = max(*(build.wait_until - now for build in builds), 0)
            awaited = [build.task for build in builds if wait or build.wait_until > now]
            if awaited:
                await asyncio.wait(awaited, timeout=None if wait else seconds)
        return not (await self.coverage(imports)).missing

    async def _build(self, imports: Imports, batches: list[Stamps], *, behind: bool) -> None:
        """In a process that runs no submitted code, and may write only to a folder of its own."""
        folder, left = imports.environment.indexes[-1], batches.copy()

        async def write(scratch: Path) -> None:
            async with self._pool.writer(imports, scratch, behind=behind) as process:
                while left:
                    file, stamps = folder / f"{uuid.uuid4().hex}.index", left[-1]
                    # Lean takes the address to map it at from this path, so each needs its own.
                    request = {"modules": [*stamps], "path": f"{scratch}/{file.name}"}
                    await process.call({"op": "index", **request}, _BUILD_SECONDS)
                    (scratch / file.name).rename(file)
                    (scratch / "list").write_text(json.dumps(dict(stamps.values())))
                    (scratch / "list").rename(file.with_suffix(".json"))
                    self._written.append((file, set(left.pop().values())))

        try:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                await retrying(lambda: write(Path(scratch)))
        except (UnavailableError, ImportFailedError, OSError) as error:
            log.warning("The imports could not be indexed, so their lemmas are missing: %s", error)
        finally:
            for stamp in (stamp for batch in batches for stamp in batch.values()):
                self._building.pop(stamp, None)


def _batches(environment: Environment, missing: Stamps) -> list[list[Stamps]]:
    """One build for Lean's own modules, and one for the others, in batches that fit into memory.

    A build takes its last batch first, since that is the nearest to the file.
    """
    prefix = f"{environment.toolchain.prefix}/"
    own = {name: stamp for name, stamp in missing.items() if stamp[0].startswith(prefix)}
    others = [each for each in missing.items() if each[0] not in own]
    parts = [dict(others[at : at + _BATCH_MODULES]) for at in range(0, len(others), _BATCH_MODULES)]
    return [batches for batches in ([own] * bool(own), parts) if batches]


def _stamp(environment: Environment, module: Module) -> Stamp | None:
    for folder in (*environment.lean_path, environment.toolchain.prefix / "lib/lean"):
        with suppress(OSError):
            path = f"{folder}/{'/'.join(module)}.olean"
            return path, os.stat(path).st_mtime_ns  # noqa: PTH116 (there are thousands)
    return None


def _is_current(path: str, built: int) -> bool:
    with suppress(OSError):
        return Path(path).stat().st_mtime_ns == built
    return False


def _survey(environment: Environment, modules: list[Module]) -> Coverage:
    """Also deletes the indexes whose modules have all been built again or removed."""
    missing = {module: stamp for module in modules if (stamp := _stamp(environment, module))}
    files = []
    for listing in (path for folder in environment.indexes for path in folder.glob("*.json")):
        with suppress(OSError, ValueError):
            listed: dict[str, int] = json.loads(listing.read_bytes())
            covered = [name for name, (path, built) in missing.items() if listed.get(path) == built]
            if covered and listing.with_suffix(".index").exists():
                files.append(str(listing.with_suffix(".index")))
                for name in covered:
                    del missing[name]
            elif not any(_is_current(*each) for each in listed.items()):
                listing.unlink()
                listing.with_suffix(".index").unlink()
    return Coverage(files, missing)
