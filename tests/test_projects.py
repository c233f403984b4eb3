"""Users' own Lake projects, and long files."""

import json
import os
import shutil
import subprocess

import pytest

from bestfirst.core.contracts.verifier import Source
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier
from lake_project import BASE, MAIN, build, committed, write
from support import bestfirst, running

GOAL = "theorem t (a b : Nat) : ⟪a + b⟫ = ⟪a⟫ + ⟪b⟫ := by sorry\n"


@pytest.fixture(scope="module")
def project(environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake")
    write(folder / "base", BASE)
    build(environment, write(folder / "demo", MAIN))
    return folder / "demo"


@pytest.fixture(scope="module")
def served(project, tmp_path_factory):
    listed = json.dumps({"demo": {"project": str(project), "header": "import Demo"}})
    with running(tmp_path_factory.mktemp("data"), environments=listed) as server:
        yield server


def test_the_files_of_a_folder_are_proved_in_their_project(project):
    files = {
        "A.lean": f"import Demo\n{GOAL}",
        "B.lean": "import Demo\n-- no sorry here\n",
        "Typo.lean": "import Demo\ntheorem t : ⟪n⟫ = ⟪n⟫ := by sorry\n",
    }
    folder = write(project / "Demo/Work", files)
    run = bestfirst("prove", folder, "--write")
    assert "sorry" not in (folder / "A.lean").read_text(), run.stderr
    assert run.returncode == 2  # the project's options turn autoImplicit off
    assert b"Typo.lean:2:13: error" in run.stderr


def test_a_named_environment_has_its_tactic_attribute_and_notation(served):
    job = served.prove(GOAL, environment="demo")
    assert (job["status"], job["holes"][0]["goal"][-21:]) == ("proved", "⊢ ⟪a + b⟫ = ⟪a⟫ + ⟪b⟫")
    body = {"source": GOAL, "environment": "demo", "proof": "twice_omega"}
    assert served.http.post("/verify", json=body).json()["valid"]
    assert served.prove(GOAL)["status"] == "invalid"
    assert "no environment named" in served.prove(GOAL, environment="other")["detail"]


@pytest.mark.parametrize("broken_default", [False, True])
def test_the_good_environments_are_served_beside_broken_ones(project, tmp_path, broken_default):
    listed = {
        "demo": {"project": str(project), "header": "import Demo"},
        "gone": {"project": str(tmp_path / "gone")},
    }
    settings = {"environments": listed, "header": "import Nowhere" if broken_default else ""}
    with running(tmp_path, **settings) as server:
        assert server.http.get("/readyz").json() == {
            "status": "ready",
            "default_environment": "failed" if broken_default else "ready",
            "environments.demo": "ready",
            "environments.gone": "failed",
        }
        assert server.prove(GOAL, environment="demo")["status"] == "proved"
        job = server.prove(GOAL, environment="gone")
        assert (job["status"], "no lakefile" in job["detail"]) == ("error", True)


def test_a_rebuilt_project_retires_workers_and_stored_proofs(served, project, environment):
    claim = "theorem t : limit = 3 := by sorry"
    assert served.prove(claim, environment="demo")["status"] == "proved"
    write(project, {"Demo/Twice.lean": MAIN["Demo/Twice.lean"].replace(":= 3", ":= 4")})
    build(environment, project)
    job = served.prove(claim, environment="demo")
    assert (job["holes"][0]["status"], job["usage"]["cache_hits"]) == ("refuted", 0)


@pytest.mark.parametrize(
    ("extra", "advice"),
    [({}, b"Run `lake build`"), ({"lean-toolchain": "leanprover/lean4:v4.99.0\r\n"}, b"elan")],
)
def test_a_project_that_is_not_ready_is_told_what_to_do(environment, tmp_path, extra, advice):
    write(tmp_path, MAIN | extra | {"A.lean": f"import Demo\n{GOAL}"})
    run = bestfirst("prove", tmp_path / "A.lean")
    assert (run.returncode, advice in run.stderr) == (2, True), run.stderr


async def test_an_edit_near_the_end_does_not_elaborate_the_start_again(environment):
    verifier = LeanVerifier(Settings(workers=1), Environments(environment))

    async def clock(start, number):
        text = f"{start}#eval IO.monoNanosNow\nexample : {number} < 9 := sorry"
        return (await verifier.open(Source(text))).diagnostics[0].message

    try:
        assert await clock("", 1) == await clock("", 2) != await clock("def a := 1\n", 2)
    finally:
        await verifier.close()


def test_lemmas_come_from_the_file_and_the_library(server):
    source = (
        "def Far (n : Nat) : Prop := ∃ k, k * k = n + 1522755\n"
        "theorem near {n} (h : n = 1) : Far n := ⟨1234, by omega⟩\n"
        "theorem a : Far 1 := by sorry\n"
        "theorem b (a b : Nat) : Nat.gcd a b ∣ Nat.lcm a b := by sorry\n"
    )
    own, library = (hole["proof"] for hole in server.prove(source, 60, planner="off")["holes"])
    assert ("near" in own, "Nat." in library) == (True, True)


@pytest.fixture(scope="module")
def with_git_dependency(environment, tmp_path_factory):
    folder = tmp_path_factory.mktemp("git")
    files = {
        "lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n',
        "Dep.lean": "def d := 1\n",
    }
    commit = committed(write(folder / "dep", files | {".gitignore": ".lake\n"}))
    lakefile = 'name = "app"\ndefaultTargets = ["App"]\n[[lean_lib]]\nname = "App"\n'
    lakefile += f'[[require]]\nname = "dep"\ngit = "{folder / "dep"}"\nrev = "{commit}"\n'
    app = {"lakefile.toml": lakefile, "App.lean": "import Dep\ntheorem t : d = 1 := by sorry\n"}
    build(environment, write(folder / "app", app))
    return folder / "app"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("none", b"filled"),
        ("no .git", b"git cannot read it"),
        ("no .git, in a repository", b"git cannot read it"),
        ("another owner", b"dubious ownership"),
        ("another commit", b"it is at the commit"),
    ],
)
def test_a_project_is_left_as_it_was(with_git_dependency, tmp_path, monkeypatch, fault, cause):
    app = shutil.copytree(with_git_dependency, tmp_path / "app")
    package = write(app / ".lake/packages/dep", {"Notes.txt": "An edit that exists only here."})
    subprocess.run(["git", "-C", package, "status"], capture_output=True)  # refreshes its index
    if fault.startswith("no .git"):
        shutil.rmtree(package / ".git")
    if fault.endswith(("repository", "commit")):
        committed(app if fault.endswith("repository") else package)
    if fault == "another owner":
        monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    before = contents(app)
    run = bestfirst("prove", app / "App.lean")
    assert (cause in run.stderr, run.returncode == 0) == (True, fault == "none"), run.stderr
    assert contents(app) == before
