"""What Lake says of a project: its artifact cache, its libraries' options, and who built it."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from bestfirst.core.contracts.errors import ProjectError
from bestfirst.core.contracts.verifier import Source
from bestfirst.verifier.project import setup as projects
from lake_project import build, write
from support import ROOT, verifier_with

FILES = {
    "lakefile.toml": 'name = "demo"\ndefaultTargets = ["Demo"]\n'
    '[[lean_lib]]\nname = "Demo"\nleanOptions = {autoImplicit = false}\n',
    "Demo.lean": "import Demo.Limit\n",
    "Demo/Limit.lean": "module\n@[expose] public def limit := 3\n",
}


def claim(value):
    return Source(f"import Demo\ntheorem t : limit = {value} := by sorry")


async def test_a_build_from_the_artifact_cache_is_used_and_followed(
    environment, tmp_path, monkeypatch
):
    monkeypatch.setenv("LAKE_ARTIFACT_CACHE", "true")
    monkeypatch.setenv("LAKE_CACHE_DIR", str(tmp_path / "cache"))
    project = tmp_path / "demo"
    for value in "43":
        build(
            environment,
            write(
                project, FILES | {"Demo/Limit.lean": FILES["Demo/Limit.lean"].replace("3", value)}
            ),
        )
    shutil.rmtree(project / ".lake/build")
    build(environment, project)
    assert not list(project.rglob("*.olean"))
    bare = replace(environment, links=tmp_path / "links")
    async with verifier_with(projects.in_project(bare, project)) as verifier:
        assert (await verifier.verify(claim(3), "rfl")).valid
        build(
            environment,
            write(project, {"Demo/Limit.lean": FILES["Demo/Limit.lean"].replace("3", "4")}),
        )
        assert (await verifier.verify(claim(4), "rfl")).valid


def test_lake_gets_the_artifact_cache_that_it_has_under_elan(environment, tmp_path, monkeypatch):
    for name in ("ELAN_HOME", "ELAN_TOOLCHAIN", "LAKE_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    toolchain, project = environment.toolchain, write(tmp_path / "demo", FILES)

    def cache():
        words = [toolchain.prefix / "bin/lake", "env", "printenv", "LAKE_CACHE_DIR"]
        return subprocess.check_output(words, cwd=project, env=toolchain.variables, text=True)

    assert cache() == f"{tmp_path}/.cache/lake\n"
    installed = tmp_path / ".elan/toolchains/leanprover--lean4---v4.33.0"
    installed.parent.mkdir(parents=True)
    installed.symlink_to(toolchain.prefix)
    monkeypatch.setenv("ELAN_TOOLCHAIN", "stable")
    assert toolchain.variables["ELAN_TOOLCHAIN"] == "leanprover/lean4:v4.33.0"
    assert cache() == f"{installed}/lake/cache\n"


def test_requiring_our_package_draws_no_warning(environment, tmp_path):
    shutil.copytree(ROOT / "lean", tmp_path / "ours", ignore=shutil.ignore_patterns(".lake"))
    lakefile = 'name = "demo"\n[[require]]\nname = "bestfirst"\npath = "../ours"\n'
    project, toolchain = (
        write(tmp_path / "demo", {"lakefile.toml": lakefile}),
        environment.toolchain,
    )
    words = [toolchain.prefix / "bin/lake", "update"]
    done = subprocess.run(words, cwd=project, env=toolchain.variables, capture_output=True)
    assert (done.returncode, b"warning" in done.stdout + done.stderr) == (0, False), done.stderr


def test_a_text_gets_the_options_of_the_library_and_another_build_is_named(environment, tmp_path):
    build(environment, write(tmp_path, FILES))
    assert projects.in_project(environment, tmp_path).options == (("autoImplicit", "false"),)
    for module in tmp_path.rglob("*.olean"):
        data = module.read_bytes()
        module.unlink()
        module.write_bytes(data[:40] + b"f" * 40 + data[80:])
    for trace in tmp_path.rglob("*.trace"):
        trace.write_text(trace.read_text().replace('"depHash": "', '"depHash": "0", "was": "'))
    with pytest.raises(ProjectError, match=r"another build of Lean 4\.33\.0: commit f{12}"):
        projects.in_project(environment, tmp_path, tmp_path / "Demo.lean")


def test_the_reply_of_an_old_lake_is_read(environment, tmp_path, monkeypatch):
    reply = """{"paths": {"oleanPath": [], "loadDynlibPaths": ["./a.so"]},
        "setupOptions": {"autoImplicit": false, "linter.own": true}}"""
    asked = []
    monkeypatch.setattr(projects, "lake", lambda *_: "")
    monkeypatch.setattr(
        "bestfirst.verifier.project.lake.lake", lambda *words: asked.extend(words) or reply
    )
    old = replace(environment, toolchain=replace(environment.toolchain, version="4.9.0"))
    found = projects.in_project(old, write(tmp_path, FILES), tmp_path / "Demo.lean")
    assert (found.options, found.dynlibs) == ((("autoImplicit", "false"),), (tmp_path / "a.so",))
    assert asked[-2:] == ["Demo.Limit", "--no-build"]
