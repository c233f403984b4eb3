"""A toolchain without a worker proves at once, and goes on with the native one when it is built."""

import asyncio
import shutil
from types import SimpleNamespace

from rich.console import Console

from bestfirst.core.contracts.jobs import JobStatus, ProveRequest
from bestfirst.core.settings import Settings
from bestfirst.search.jobs.job import JobWork
from bestfirst.verifier.environments import first_use, programs
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.wiring.local import open_local

EASY = "theorem t (a b : Nat) : a + b = b + a := by sorry"
FALSE = "theorem t (a b : Nat) : a - b + b = a := by sorry"


async def test_an_easy_proof_comes_first_and_the_rest_waits(environment, tmp_path, monkeypatch):
    """The build is the real one, copied in when the test says so."""
    builder = SimpleNamespace(poll=lambda: None)
    monkeypatch.setattr(first_use, "_builder", lambda *_: builder)
    settings = Settings(cache_dir=tmp_path, lean=str(environment.toolchain.prefix / "bin/lean"))
    environments = prepare_environments(settings, Console(quiet=True), early=True)
    async with open_local(settings, environments) as (services, _):
        easy, false = (
            JobWork(settings, services, ProveRequest(source=text), 30) for text in (EASY, FALSE)
        )
        assert (await easy.run(), easy.report.setup.check) == (JobStatus.PROVED, "kernel")
        assert "still being compiled" in easy.report.warnings[0]
        running = asyncio.create_task(false.run())
        async with asyncio.timeout(120):
            while "Waiting for the worker" not in (false.report.detail or ""):
                assert not running.done()
                await asyncio.sleep(0.1)
        native = programs.programs_folder(environment.toolchain, settings)
        shutil.copytree(environment.programs, native, ignore=shutil.ignore_patterns("indexes"))
        builder.poll = lambda: 0
        await running
    assert (false.report.holes[0].status, false.report.warnings) == ("refuted", [])
    shutil.rmtree(tmp_path)
