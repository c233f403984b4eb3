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
from dataclasses import dataclass, field
from pathlib import Path

from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.verifier.processes.pool import ImportFailedError, Imports, Pool
from bestfirst.verifier.processes.process import retrying
from bestfirst.verifier.project.environment import Environment

log = logging.getLogger(__name__)

Module = tuple[str, ...]  # the parts of its name
_WAIT_SECONDS = 3  # from the start of a build. After that, searches go on and ask again later
BUILD_SECONDS = 3600
_BATCH_MODULES = 400
_KNOWN_IMPORTS = 256


@dataclass
class Coverage:
    """What one set of imports has."""

    files: list[str]
    missing: dict[Module, tuple[str, int]] = field(default_factory=dict)  # with `_stamp`s
    build: asyncio.Task[None] | None = None
    wait_until: float = 0


class Indexes:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._known: LRUCache[tuple[Environment, str], Coverage] = LRUCache(_KNOWN_IMPORTS)

    async def coverage(self, imports: Imports) -> Coverage:
        key = imports.environment, imports.header
        if key not in self._known:
            modules = await self._pool.modules_of(imports)
            found = await asyncio.to_thread(_survey, imports.environment, modules)
            self._known.setdefault(key, found)
        return self._known[key]

    async def complete(self, imports: Imports, seconds: float = _WAIT_SECONDS) -> bool:
        """Have the missing modules indexed. False if that takes more than the `seconds`."""
        coverage, now = await self.coverage(imports), asyncio.get_running_loop().time()
        if coverage.missing and coverage.build is None:
            coverage.build = self._pool.own(self._build(imports, coverage))
            coverage.wait_until = now + seconds
        if coverage.build:
            await asyncio.wait([coverage.build], timeout=max(coverage.wait_until - now, 0))
        return not coverage.missing

    async def _build(self, imports: Imports, coverage: Coverage) -> None:
        """In a process that runs no submitted code, and may write only to a folder of its own."""
        folder = imports.environment.indexes[-1]

        async def write(scratch: Path) -> None:
            async with self._pool.writer(imports, scratch) as process:
                for modules in _batches(imports.environment, coverage.missing):
                    file = folder / f"{uuid.uuid4().hex}.index"
                    # Lean takes the address to map it at from this path, so each needs its own.
                    request = {"op": "index", "modules": modules, "path": f"{scratch}/{file.name}"}
                    await process.call(request, BUILD_SECONDS)
                    (scratch / file.name).rename(file)
                    stamps = dict(coverage.missing.pop(module) for module in modules)
                    (scratch / "list").write_text(json.dumps(stamps))
                    (scratch / "list").rename(file.with_suffix(".json"))
                    coverage.files.append(str(file))

        try:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                await retrying(lambda: write(Path(scratch)))
        except (UnavailableError, ImportFailedError, OSError) as error:
            log.warning("The imports could not be indexed, so their lemmas are missing: %s", error)
            coverage.build = None


def _batches(
    environment: Environment, missing: dict[Module, tuple[str, int]]
) -> list[list[Module]]:
    """Lean's own modules, and then the others, as many at a time as fit into a process's memory."""
    prefix = f"{environment.toolchain.prefix}/"
    own = [module for module, (path, _) in missing.items() if path.startswith(prefix)]
    others = [module for module, (path, _) in missing.items() if not path.startswith(prefix)]
    parts = (others[at : at + _BATCH_MODULES] for at in range(0, len(others), _BATCH_MODULES))
    return [batch for batch in (own, *parts) if batch]


def _stamp(environment: Environment, module: Module) -> tuple[str, int] | None:
    """Its compiled file, and when that was built."""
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
