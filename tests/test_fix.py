"""`bestfirst fix`, `prove --build` and the warm service, on real Lake projects."""

import json
import signal
import stat
from pathlib import Path

import pytest

from lake_project import BASE, MAIN, build, write
from support import ENDLESS, gone, until
from warm import LAKEFILE, machine

FILES = {
    "lakefile.toml": LAKEFILE,
    "Demo.lean": "import Demo.Uses\n",
    # They sort against their import order.
    "Demo/Uses.lean": """\
import Demo.Ways

theorem size_twice (a : List α) : size (a ++ a) = 2 * size a := by
  rw [size_appended]
  omega

theorem size_three (x : α) : size [x, x, x] = 3 := sorry
""",
    "Demo/Ways.lean": """\
def size : List α → Nat
  | [] => 0
  | _ :: r => size r + 1

theorem size_append (a b : List α) : size (a ++ b) = size a + size b := by
  sorry

theorem size_nil : size ([] : List α) = 0 := by
  rfl
  rfl
""",
}
FALSE = "\ntheorem size_pos (a : List Nat) : 0 < size a := by\n  {}\n"
EASY = {"lakefile.toml": LAKEFILE, "Demo.lean": "theorem t (a : Nat) : a < a + 1 := sorry\n"}


@pytest.fixture
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


def sources(project):
    return {path: path.read_bytes() for path in project.rglob("*.lean")}


def outcomes(run):
    files = json.loads(run.stdout)["files"]
    return {hole["name"]: hole["status"] for file in files for hole in file["holes"]}


def test_fix_reports_just_the_false_statement(here, tmp_path):
    ways, proof = FILES["Demo/Ways.lean"], "simp [size]"
    project = write(tmp_path, FILES | {"Demo/Ways.lean": ways + FALSE.format(proof)})
    run = here.run(project / "Demo", "bestfirst", "fix", "--json")
    left = {name: status for name, status in outcomes(run).items() if status != "proved"}
    assert (run.returncode, left, len(outcomes(run))) == (1, {"size_pos": "refuted"}, 5), run.stderr
    assert "2 filled, 2 repaired, 1 false" in run.stderr
    assert "autoImplicit" not in run.stderr  # `α` is meant as a variable
    assert "-   rw [size_appended]" in run.stderr
    file = project / "Demo/Ways.lean"
    assert file.read_text().endswith(FALSE.format(proof))
    file.write_text(file.read_text().removesuffix(FALSE.format(proof)))
    assert here.run(project, "lake", "build", "--wfail").returncode == 0
    again = here.run(project, "bestfirst", "fix")
    assert (again.returncode, "Nothing to do" in again.stderr) == (0, True)
    assert len(here.processes()) == 1


def test_check_changes_no_source_and_its_diff_applies(here, tmp_path):
    project = write(tmp_path, FILES)
    before = sources(project)
    run = here.run(project, "bestfirst", "fix", "--check", "--diff")
    assert (run.returncode, sources(project)) == (1, before), run.stderr
    assert "2 filled, 2 repaired" in run.stderr
    (project / "proofs.patch").write_text(run.stdout)
    assert here.run(project, "git", "apply", "proofs.patch").returncode == 0
    assert here.run(project, "lake", "build", "--wfail").returncode == 0


def test_a_copy_of_the_project_finds_its_dependencies(here, environment, tmp_path):
    write(tmp_path / "base", BASE)
    twice = MAIN["Demo/Twice.lean"] + "theorem small : limit < 4 := sorry\n"
    later = "import Demo.Twice\ntheorem t : limit < 4 ∧ ⟪1⟫ = 2 := ⟨small, sorry⟩\n"
    project = write(tmp_path / "main", MAIN | {"Demo/Twice.lean": twice, "Demo.lean": later})
    build(environment, project)
    run = here.run(project, "bestfirst", "fix", "--check", "--json")
    assert outcomes(run) == {"small": "proved", "t": "proved"}, run.stderr


def test_a_fault_outside_the_proofs_exits_with_2(here, tmp_path):
    assert here.run(tmp_path, "bestfirst", "fix").returncode == 2
    project = write(tmp_path, FILES | {"Demo/Ways.lean": "def size : Nat := nothing\n"})
    run = here.run(project, "bestfirst", "fix")
    assert run.returncode == 2
    assert "nothing" in run.stderr
    assert "What it imports does not build" in run.stderr
    assert here.run(project, "bestfirst", "prove", "Demo/Uses.lean").returncode == 2


def test_a_hard_hole_starves_no_other_and_an_interrupt_keeps_what_was_checked(here, tmp_path):
    hard = "import Demo.Easy\n" + ENDLESS + "theorem after (a : Nat) : a ≤ 2 * a := sorry\n"
    project = write(tmp_path, EASY | {"Demo.lean": hard, "Demo/Easy.lean": EASY["Demo.lean"]})
    with here.start(project, "bestfirst", "fix", "--seconds", "600") as process:
        until(lambda: "sorry" not in (project / "Demo/Easy.lean").read_text())
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), (project / "Demo.lean").read_text()) == (130, hard)
    run = here.run(project, "bestfirst", "fix", "--seconds", "2", "--json")
    assert outcomes(run) == {"conjecture": "not_proved", "after": "proved"}
    assert all(words in run.stderr for words in ("It tried", "Stuck at", "may help"))


def test_prove_builds_when_it_is_asked_to(here, tmp_path):
    ways = FILES["Demo/Ways.lean"].removesuffix("  rfl\n")
    uses = "import Demo.Ways\nexample (a : List Nat) : size (a ++ a) = size a + size a ∧ True :=\n"
    uses += "  ⟨size_append a a, sorry⟩\n"
    project = write(tmp_path, FILES | {"Demo/Ways.lean": ways, "Demo/Uses.lean": uses})
    here.run(project, "lake", "build")
    assert "--build" in here.run(project, "bestfirst", "prove", "Demo").stderr
    run = here.run(
        project, "bestfirst", "prove", "Demo", "--build", "--write", "--seconds-each", "30"
    )
    assert run.returncode == 0, run.stderr
    assert here.run(project, "lake", "build", "--wfail").returncode == 0


def test_ten_clients_share_a_service_that_is_replaced_when_killed_or_outdated(here, tmp_path):
    project = write(tmp_path, EASY)
    here.run(project, "lake", "build")
    text = "example : 1 < 2 := by bestfirst"
    call = {"file": str(project / "Demo.lean"), "text": text, "start": 22, "stop": len(text)}
    line = json.dumps(call | {"goal": None, "lemmas": [], "seconds": 60}).encode()

    def ask(count=1):
        clients = [here.start(project, "bestfirst", "goal") for _ in range(count)]
        for client in clients:
            client.stdin.write(line + b"\n")
            client.stdin.flush()
        replies = [client.communicate() for client in clients]
        assert all(json.loads(out)["proof"] and not errors for out, errors in replies), replies
        (service,) = here.processes()
        return service

    first = ask(10)
    assert f"{project}: process {first.pid}" in here.run(project, "bestfirst", "status").stdout
    (folder,) = Path(here.variables["TMPDIR"]).glob("bestfirst-*")
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    family = first.children(recursive=True)
    first.kill()
    second = ask()
    (project / "lakefile.toml").write_text(LAKEFILE + "leanOptions = {autoImplicit = false}\n")
    third = ask()
    assert len({first.pid, second.pid, third.pid}) == 3
    family += [third, *third.children(recursive=True)]
    assert "stopped" in here.run(project, "bestfirst", "stop").stdout
    until(lambda: all(map(gone, family)), 5)
    assert here.run(project, "bestfirst", "status").stdout == "No service is running.\n"


def test_an_idle_service_ends(here, tmp_path):
    run = here.run(write(tmp_path, EASY), "bestfirst", "fix", BESTFIRST_WARM_IDLE_SECONDS="3")
    assert run.returncode == 0, run.stderr
    until(lambda: not here.processes())
