"""Which Lean a project gets, and how a new build of its libraries is noticed."""

import ctypes
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from bestfirst.core.contracts.errors import ProjectError
from bestfirst.core.settings import Settings
from bestfirst.verifier.processes import memory
from bestfirst.verifier.project.builds import Build
from bestfirst.verifier.toolchain import elan
from bestfirst.verifier.toolchain.find import Toolchain, find_toolchain
from lake_project import write

RELEASE, NIGHTLY = "leanprover--lean4---", "leanprover--lean4-nightly---nightly-"
INSTALLED = [f"{RELEASE}v{each}" for each in ("4.9.0", "4.33.0", "4.35.0-rc2", "4.35.0-rc10")]
INSTALLED += [f"{NIGHTLY}2026-09-30", f"{NIGHTLY}2026-10-01", "team--lean4---v4.40.0"]


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ELAN_HOME", str(tmp_path / "elan"))
    monkeypatch.delenv("ELAN_TOOLCHAIN", raising=False)
    write(tmp_path, {"own/bin/lean": ""})
    home = write(tmp_path / "elan", {f"toolchains/{name}/bin/lean": "" for name in INSTALLED})
    (home / "toolchains/linked").symlink_to(tmp_path / "own")
    return home


@pytest.mark.parametrize(
    ("text", "folder"),
    [
        ("leanprover/lean4:v4.9.0\n", f"{RELEASE}v4.9.0"),
        ("\ufeff\r\nleanprover/lean4:4.9.0 \r\n# old\r\n", f"{RELEASE}v4.9.0"),
        ("4.33.0", f"{RELEASE}v4.33.0"),
        ("stable", f"{RELEASE}v4.33.0"),
        ("leanprover/lean4:beta", f"{RELEASE}v4.35.0-rc10"),
        ("leanprover/lean4:nightly", f"{NIGHTLY}2026-10-01"),
        ("leanprover/lean4:nightly-2026-09-30", f"{NIGHTLY}2026-09-30"),
        ("leanprover/lean4-nightly:nightly-2026-09-30", f"{NIGHTLY}2026-09-30"),
        ("team/lean4:stable", "team--lean4---v4.40.0"),
        ("linked", "linked"),
        ("../own", "own"),
        ("v4.3", None),
        ("v4.40.0", None),
    ],
)
def test_a_name_means_what_it_does_to_elan(home, tmp_path, text, folder):
    prefix = elan.prefix_of(elan.chosen_name(write(tmp_path / "demo", {"lean-toolchain": text})))
    assert (prefix and prefix.name) == folder


def test_the_variable_beats_an_override_which_beats_the_nearest_file(home, tmp_path, monkeypatch):
    project = write(tmp_path / "outer/inner", {"lakefile.toml": ""})
    assert elan.chosen_name(project) is None
    write(project.parent, {"lean-toolchain": "outer file"})
    assert elan.chosen_name(project) == "outer file"
    write(home, {"settings.toml": f'[overrides]\n"{project.parent}" = "override"\n'})
    assert elan.chosen_name(project) == "override"
    write(project, {"lean-toolchain": "inner file"})
    assert elan.chosen_name(project) == "inner file"
    monkeypatch.setenv("ELAN_TOOLCHAIN", "variable")
    assert elan.chosen_name(project) == "variable"


@pytest.mark.parametrize(
    ("files", "cause"),
    [({"demo/lean-toolchain": "\n"}, "is empty"), ({"elan/settings.toml": "["}, "settings.toml")],
)
def test_a_file_that_names_nothing_is_reported(home, tmp_path, files, cause):
    with pytest.raises(ProjectError, match=cause):
        elan.chosen_name(write(tmp_path, files) / "demo")


@pytest.mark.parametrize(
    ("version", "warned"),
    [("4.9.0", True), ("4.34.0", True), ("4.34.1", False), ("4.100.0", False)],
)
def test_a_kernel_with_known_bugs_gets_a_warning(version, warned):
    assert bool(Toolchain(Path(), version, "").kernel_warning) == warned


def add(folder):
    write(folder, {"A/New/C.olean": ""})


def remove(folder):
    (folder / "A/B.olean").unlink()


def build_again(folder):
    write(folder, {"A/B.tmp": "new"})
    (folder / "A/B.tmp").rename(folder / "A/B.olean")


def copy_over(folder):
    write(folder, {"A/B.olean": "new", "A/C.olean": "new"})


@pytest.mark.parametrize("change", [add, remove, build_again, copy_over])
def test_a_new_build_is_noticed_without_listing_a_folder(tmp_path, monkeypatch, change):
    write(tmp_path, {"A.olean": "", "A/B.olean": "", "A/C.olean": ""})
    for path in (tmp_path, *tmp_path.rglob("*")):
        os.utime(path, (0, 0))
    build = Build.read([tmp_path], [])
    with monkeypatch.context() as patch:
        patch.delattr(os, "scandir")
        assert build.is_current()
        change(tmp_path)
        assert not build.is_current()
    assert Build.read([tmp_path], []) != build


def test_a_file_that_is_no_module_makes_no_new_build(tmp_path):
    build = Build.read([write(tmp_path, {"A.olean": ""})], [])
    assert Build.read([write(tmp_path, {"A.olean.hash": "", "A.trace": ""})], []) == build


def test_a_mac_counts_the_footprint_and_not_the_resident_size(monkeypatch):
    def proc_pid_rusage(_pid, flavor, usage):
        """In `rusage_info_v0` the resident size is at byte 64, and the footprint next."""
        assert flavor == 0
        ctypes.memmove(usage, (ctypes.c_uint64 * 12)(*[0] * 8, 7000, 200), 96)

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as child, monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(ctypes, "CDLL", lambda _: SimpleNamespace(proc_pid_rusage=proc_pid_rusage))
        assert memory.private_bytes(child.pid) == 200


def test_outside_a_project_the_newest_lean_is_taken(home, monkeypatch):
    write(home, {"bin/lean": "", "bin/elan": ""})
    (home / "bin/lean").chmod(0o700)
    monkeypatch.setenv("PATH", str(home / "bin"))

    def named(lean):
        return Toolchain(lean, lean.parents[1].name.partition("---v")[2], "")

    monkeypatch.setattr(Toolchain, "of", named)
    assert find_toolchain(Settings()).version == "4.40.0"
