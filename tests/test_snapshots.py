"""A worker that starts from a snapshot of its imports does what one that imported them does."""

import asyncio
from dataclasses import replace

import pytest

from bestfirst.core.contracts.verifier import Source
from bestfirst.verifier.processes import snapshots
from bestfirst.verifier.processes.pool import Pool
from bestfirst.verifier.project.setup import in_project
from lake_project import BASE, MAIN, build, write
from support import until, verifier_with

TRUE = "import Demo\nprivate theorem t (n : Nat) : ⟪n⟫ ≤ 3 * n := by twice_omega"


@pytest.fixture
def project(environment, tmp_path):
    """Its tactic needs an attribute that an initializer registers."""
    plain = BASE["lakefile.toml"].replace("precompileModules = true\n", "")
    write(tmp_path / "base", BASE | {"lakefile.toml": plain})
    build(environment, write(tmp_path / "demo", MAIN))
    (tmp_path / "indexes").mkdir()
    return in_project(replace(environment, indexes=(tmp_path / "indexes",)), tmp_path / "demo")


async def test_checks_start_from_a_snapshot_unless_it_is_damaged(project, monkeypatch):
    async def noting(self, imports, writable, snapshot):
        worker = await load(self, imports, writable, snapshot)
        started.append(bool(snapshot))
        return worker

    async def verdicts():
        texts = (TRUE, TRUE.replace("≤", "="), TRUE)
        return [(await verifier.verify(Source(text), None)).valid for text in texts]

    load, started = Pool._load, []
    monkeypatch.setattr(Pool, "_load", noting)
    monkeypatch.setattr(snapshots, "_FEWEST_MODULES", 0)
    async with verifier_with(project) as verifier:
        assert (await verifier.verify(Source(TRUE), None)).valid
        await asyncio.to_thread(until, lambda: verifier._pool.snapshots._files, 240)
        assert (await verdicts(), started[-1]) == ([True, False, True], True)
        (saved,) = verifier._pool.snapshots._files.values()
        saved.unlink()
        saved.write_text("damaged")
        assert (await verdicts(), started[-1]) == ([True, False, True], False)
    assert list(project.indexes[0].glob("snapshot-*")) == []
