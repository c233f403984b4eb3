"""Supervision of `vllm serve`, with the stand-in on PATH under that name."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import standin
from bestfirst.core.contracts.errors import SetupError, UnavailableError
from bestfirst.core.contracts.policy import Query
from bestfirst.core.settings import Settings
from bestfirst.tactic.factory import open_policy
from support import gone, until

SERVICE = """
import asyncio
from bestfirst.core.settings import Settings
from bestfirst.tactic.factory import open_policy

async def main():
    async with open_policy(Settings(vllm_launch=True)):
        print("ready", flush=True)
        await asyncio.sleep(600)

asyncio.run(main())
"""


@pytest.fixture
def vllm(tmp_path, monkeypatch):
    program = tmp_path / "vllm"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{standin.__file__}" "$@"\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    return program


async def answering(policy):
    """The process that answers, and its engine."""
    async with asyncio.timeout(60):
        while True:
            with suppress(UnavailableError):
                (found,) = (await policy.propose(Query("⊢ True", 1))).candidates
                server = psutil.Process(int(found.tactic.split()[1]))
                return server, *server.children()


async def test_it_is_restarted_and_then_stopped(vllm):
    async with open_policy(Settings(vllm_launch=True, mix=False, model_api_key="k3y")) as policy:
        first, first_engine = await answering(policy)
        assert "ByteDance-Seed/BFS-Prover-V2-7B" in first.cmdline()
        assert "k3y" not in " ".join(first.cmdline())
        first.kill()
        second, second_engine = await answering(policy)
        assert second.pid != first.pid and gone(first_engine)
    assert gone(second) and until(lambda: gone(second_engine))


def test_it_ends_with_a_service_that_is_killed(vllm):
    with psutil.Popen([sys.executable, "-c", SERVICE], stdout=subprocess.PIPE) as service:
        try:
            assert service.stdout.readline() == b"ready\n"
            family = service.children(recursive=True)
        finally:
            service.kill()
    assert len(family) == 3 and until(lambda: all(map(gone, family)))


@pytest.mark.parametrize(
    ("script", "seconds", "cause"),
    [("exit 7", 60, "status 7"), ("exec sleep 600", 0.3, "vllm_start_seconds"), (None, 60, "PATH")],
)
async def test_a_failed_start_says_why(vllm, monkeypatch, script, seconds, cause):
    vllm.write_text(f"#!/bin/sh\n{script}\n")
    if script is None:
        monkeypatch.setenv("PATH", str(vllm.with_name("empty")))
    with pytest.raises(SetupError, match=cause):
        async with open_policy(Settings(vllm_launch=True, vllm_start_seconds=seconds)):
            pass
    assert not [child for child in psutil.Process().children() if str(vllm) in child.cmdline()]
