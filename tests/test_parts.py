"""A part of the worker that does not work on a toolchain is switched off, and proving goes on."""

import asyncio
import json
import os
import shutil
import signal

import pytest
from rich.console import Console

from bestfirst.apps.doctor import doctor
from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments import parts, programs
from bestfirst.verifier.environments.parts import PARTS
from bestfirst.verifier.processes import process
from support import lean_complaints, verifier_with, work_on

THEOREM = "theorem t (p q : Prop) (h : p ∧ q) (n : Nat) : q ∧ n < n + 1 := by sorry"


@pytest.fixture
def sources(tmp_path, monkeypatch):
    copy = shutil.copytree(programs.SOURCES, tmp_path / "sources")
    monkeypatch.setattr(programs, "SOURCES", copy)
    return copy / "Bestfirst"


@pytest.fixture
def settings(environment, tmp_path):
    """With a cache that has the real build's files, so that only what is changed compiles."""
    toolchain = environment.toolchain
    own = Settings(cache_dir=tmp_path / "cache", lean=str(toolchain.prefix / "bin/lean"))
    shutil.copytree(*(programs.package_folder(toolchain, each) for each in (Settings(), own)))
    yield own
    shutil.rmtree(own.cache_dir)


def change(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


async def proved_on(toolchain, settings):
    environment = programs.on_toolchain(toolchain, settings, Console(quiet=True))
    async with verifier_with(environment) as verifier:
        status, report = await work_on(verifier, settings, [], THEOREM, BuiltinPolicy())
    assert (status, lean_complaints(environment, report.result)) == (JobStatus.PROVED, [])
    return report


async def test_parts_that_do_not_compile_or_answer_wrongly_are_left_out(
    environment, sources, settings
):
    change(sources / "Outline.lean", "IO Part", "IO Gone")
    change(sources / "Refute.lean", "asked.limits statement", "asked.limits (Lean.mkNot statement)")
    report = await proved_on(environment.toolchain, settings)
    uncompiled, wrong = report.warnings
    assert report.setup.check == "kernel"
    assert uncompiled.startswith(f"{PARTS['Outline'].title} is switched off")
    assert "Outline.lean" in uncompiled
    assert wrong == "Refutation is switched off. On Lean 4.33.0 it fails its self-test."
    console = Console(record=True, width=300)
    assert await asyncio.to_thread(doctor, settings, console)
    assert wrong in console.export_text()


@pytest.mark.parametrize("mishap", ["time", "memory", "kill"])
def test_a_self_test_without_an_answer_is_no_failure(environment, monkeypatch, mishap):
    call = process.LeanProcess.call

    async def hindered(self, request, seconds, on_item=None):
        if request["op"] != "refute":
            return await call(self, request, seconds, on_item)
        os.killpg(self._child.pid, signal.SIGKILL if mishap == "kill" else signal.SIGSTOP)
        if mishap == "memory":
            self._memory_mb = 1
        return await call(self, request, 0.1 if mishap == "time" else seconds, on_item)

    monkeypatch.setattr(process.LeanProcess, "call", hindered)
    found = parts.run_self_tests(environment, ["Refute", "Outline"])
    cause = {"time": "in time", "memory": "worker_memory_mb", "kill": "being killed"}[mishap]
    assert (found.failed, list(found.unfinished)) == ({}, ["Refute"])
    assert cause in found.unfinished["Refute"]


def test_only_a_wrong_answer_outlasts_a_start(environment, settings, monkeypatch):
    def start():
        return programs.on_toolchain(environment.toolchain, settings, Console(quiet=True))

    report = programs.programs_folder(environment.toolchain, settings) / "report.json"
    with monkeypatch.context() as overloaded:
        overloaded.setattr(parts, "_SECONDS", 1e-4)
        first = start()
    assert (first.programs, "again at the next start" in first.warnings[0]) == (None, True)
    assert json.loads(report.read_text())["failures"] == {}
    assert (start().programs, start().warnings) == (report.parent, ())

    failures = {"Refute": "fails its self-test."}
    report.write_text(json.dumps({"failures": failures, "unfinished": {}}))
    assert start().parts_off == ("Refute",)
    report.write_text(json.dumps({"failures": failures}))  # as a release wrote it of a timeout too
    assert (start().parts_off, json.loads(report.read_text())["failures"]) == ((), {})


async def test_killing_a_group_of_zombies_is_no_error(environment, monkeypatch):
    def as_on_macos(pid, number):
        killpg(pid, number)
        raise PermissionError

    killpg = os.killpg
    lean = await process.LeanProcess.start(environment, "worker", 1000)
    monkeypatch.setattr(os, "killpg", as_on_macos)
    await lean.close()
    assert not lean.alive


async def test_without_the_worker_the_portable_backend_proves(environment, sources, settings):
    for file in sources.rglob("*.lean"):
        file.write_text("this is no Lean")
    report = await proved_on(environment.toolchain, settings)
    assert (report.setup.check, "portable backend" in report.warnings[0]) == ("leanchecker", True)
    insisting = settings.model_copy(update={"lean_backend": "worker"})
    with pytest.raises(SetupError, match="does not compile"):
        programs.on_toolchain(environment.toolchain, insisting, Console(quiet=True))
