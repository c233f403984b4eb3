"""The `bestfirst` tactic, in Lean's real language server."""

import pytest

from language_server import editing, project_with_tactic
from support import ENDLESS, lean_complaints, until
from warm import machine

IMPORT = "import Bestfirst\n"
SIZE = "def size : List α → Nat\n  | [] => 0\n  | _ :: r => size r + 1\n"
GOAL = "theorem t (a b : List α) : size (a ++ b) = size b + size a := by bestfirst\n"


@pytest.fixture(scope="module")
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


@pytest.fixture(scope="module")
def file(here, tmp_path_factory):
    return project_with_tactic(here, tmp_path_factory.mktemp("tactic"), IMPORT) / "Demo.lean"


@pytest.fixture(scope="module")
def editor(here, file):
    with editing(here, file) as made:
        yield made


def accept_all(editor, text):
    editor.type(text)
    while found := editor.messages():
        assert all("Try this" in each["message"] for each in found), found
        editor.type(editor.accept(found[0]))
    return editor.text


@pytest.mark.parametrize(
    "text",
    [
        SIZE + GOAL,
        SIZE
        + "theorem t (a : List α) (p q : Prop) : size a = a.length ∧ (p ∧ q → q) := by\n"
        + "  constructor\n  · bestfirst (seconds := 30)\n  · bestfirst\n",
        "inductive T | a | b\ndef f : T → Nat | .a => 1 | .b => 2\n"
        "example (t : T) : 0 < f t := by\n  cases t\n  case a => bestfirst [f]\n  simp [f]\n",
    ],
)
def test_its_suggestion_compiles_without_the_import(editor, environment, text):
    finished = accept_all(editor, IMPORT + text)
    assert "bestfirst" not in finished
    assert " \n" not in finished
    assert lean_complaints(environment, finished.removeprefix(IMPORT)) == []


def test_it_works_in_a_proof_that_has_errors_elsewhere(editor):
    text = "example (a : Nat) : a ≤ a + 1 ∧ a = a := by\n  constructor\n  · bestfirst\n  · oops\n"
    editor.type(IMPORT + "def broken : Nat := true\n" + text)
    assert sum("Try this" in each["message"] for each in editor.messages()) == 1


def test_a_false_goal_shows_its_counterexample_and_a_miss_its_closest_goals(editor):
    editor.type(IMPORT + "example (a b : Nat) : a - b + b = a := by bestfirst\n")
    assert "Counterexample: a = 0, b = 1" in editor.messages()[0]["message"]
    editor.type(IMPORT + ENDLESS.replace("sorry", "bestfirst (seconds := 2)"))
    (miss,) = editor.messages()
    assert miss["severity"] == 1
    assert "Stuck at:" in miss["message"]


def test_its_own_name_in_a_string_is_no_call(editor):
    text = 'theorem t : "bestfirst" = "best" ++ "first" := by bestfirst\n'
    assert '"bestfirst" = "best" ++ "first" := by' in accept_all(editor, IMPORT + text)


@pytest.mark.parametrize("proof", ["sorry", "by oops"])
def test_it_says_when_its_proof_rests_on_a_theorem_that_is_not_proved(editor, proof):
    text = f"opaque P : Nat → Prop\ntheorem all : ∀ n, P n := {proof}\n"
    editor.type(IMPORT + text + "theorem one : P 1 := by bestfirst\n")
    own = [each for each in editor.messages() if each["range"]["start"]["line"] == 3]
    assert any(each["severity"] == 2 and "all" in each["message"] for each in own), own


def test_a_second_lake_update_works(here, file):
    run = here.run(file.parent, "lake", "update", "bestfirst")
    assert (run.returncode, "warning" in run.stderr) == (0, False), run.stderr


def test_an_edit_cancels_the_search(editor, here):
    accept_all(editor, IMPORT + "example : 1 < 2 := by bestfirst\n")
    (service,) = here.processes()

    def is_busy():
        workers = service.children(recursive=True)
        before = sum(sum(each.cpu_times()[:2]) for each in workers)
        service.cpu_percent(1)
        return sum(sum(each.cpu_times()[:2]) for each in workers) - before > 0.3

    editor.type(IMPORT + ENDLESS.replace("sorry", "bestfirst (seconds := 600)"))
    until(is_busy)
    editor.type(IMPORT + ENDLESS)
    assert ["sorry" in each["message"] for each in editor.messages()] == [True]
    until(lambda: not is_busy())


def test_it_uses_a_teams_service(here, file, server):
    (file.parent / "Team.lean").write_text(IMPORT + SIZE + GOAL)
    run = here.run(file.parent, "lake", "env", "lean", "Team.lean", BESTFIRST_URL=server.url)
    assert (run.returncode, "Try this" in run.stdout) == (0, True), run.stdout
    run = here.run(
        file.parent, "lake", "env", "lean", "Team.lean", BESTFIRST_URL=f"{server.url}/no"
    )
    assert run.returncode == 1


def test_without_the_command_it_says_how_to_install_it(here, file, environment):
    (file.parent / "Bare.lean").write_text(IMPORT + "example : True := by bestfirst\n")
    lean, path = environment.toolchain.prefix / "bin/lean", file.parent / ".lake/packages/bestfirst"
    bare = {"PATH": "", "HOME": str(file.parent), "LEAN_PATH": f"{path}/lean/.lake/build/lib/lean"}
    assert "pipx install" in here.run(file.parent, lean, "Bare.lean", **bare).stdout
