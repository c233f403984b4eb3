"""A part of the worker that does not work on a toolchain is switched off, and proving goes on."""

import shutil

import pytest
from rich.console import Console

from bestfirst.apps.doctor import doctor
from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier import programs
from bestfirst.verifier.parts import PARTS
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


@pytest.mark.parametrize("part", PARTS)
async def test_a_part_that_does_not_compile_is_left_out(environment, sources, settings, part):
    change(sources / f"{part}.lean", "IO Part", "IO Gone")
    report = await proved_on(environment.toolchain, settings)
    (warning,) = report.warnings
    assert warning.startswith(f"{PARTS[part].title} is switched off")
    assert (f"{part}.lean" in warning, report.setup.check) == (True, "kernel")


def test_doctor_names_a_part_that_compiles_and_gives_wrong_answers(environment, sources, settings):
    change(sources / "Refute.lean", "asked.limits statement", "asked.limits (Lean.mkNot statement)")
    console = Console(record=True, width=300)
    assert programs.on_toolchain(environment.toolchain, settings, console).parts_off == ("Refute",)
    assert doctor(settings, console)
    assert (
        "Refutation is switched off. On Lean 4.33.0 it fails its self-test" in console.export_text()
    )


async def test_without_the_worker_the_portable_backend_proves(environment, sources, settings):
    for file in sources.rglob("*.lean"):
        file.write_text("this is no Lean")
    report = await proved_on(environment.toolchain, settings)
    assert (report.setup.check, "portable backend" in report.warnings[0]) == ("leanchecker", True)
    insisting = settings.model_copy(update={"lean_backend": "worker"})
    with pytest.raises(SetupError, match="does not compile"):
        programs.on_toolchain(environment.toolchain, insisting, Console(quiet=True))
