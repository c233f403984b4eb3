"""The edits of an upgrade, through `/prove` and through `bestfirst upgrade`."""

import json
import re

import pytest

from bestfirst.search.repair import deprecations
from lake_project import write
from support import ENDLESS, cases, lean_complaints, name_of
from warm import LAKEFILE, machine

# Each has a text, what becomes of it, and the kinds of the edits.
EDITS = {
    "deprecated": (
        'def new := 1\n@[deprecated new (since := "1")] def old := 1\ndef both := old + old\n',
        'def new := 1\n@[deprecated new (since := "1")] def old := 1\ndef both := new + new\n',
        ["deprecation", "deprecation"],
    ),
    "removed, in each spelling": (
        "def f (a : Array (List Nat)) (i : Nat) :=\n"
        "  ((a.get! i).get? (i + 1), List.get? [1, 2] 0, a.toList.join, Array.mkArray 2 0)\n",
        "def f (a : Array (List Nat)) (i : Nat) :=\n"
        "  ((a[i]!)[i + 1]?, [1, 2][0]?, a.toList.flatten, Array.replicate 2 0)\n",
        ["removed name"] * 5,
    ),
    "measure with a parameter": (
        "def up (n : Nat) : Nat → Nat\n  | i => if i < n then up n (i + 1) else 0\n"
        "termination_by up n i => n - i\n",
        "def up (n : Nat) : Nat → Nat\n  | i => if i < n then up n (i + 1) else 0\n"
        "termination_by i => n - i\n",
        ["syntax"],
    ),
    "noncomputable": (
        "/-- Any. -/\nprivate def some : Nat := Classical.choice ⟨0⟩\n",
        "/-- Any. -/\nprivate noncomputable def some : Nat := Classical.choice ⟨0⟩\n",
        ["attribute"],
    ),
    "ambiguous": (
        "namespace Own\ndef succ (n : Nat) := n + 2\nend Own\nopen Own Nat\ndef three := succ 1\n",
        "namespace Own\ndef succ (n : Nat) := n + 2\nend Own\nopen Own Nat\n"
        "def three := Own.succ 1\n",
        ["ambiguity"],
    ),
    "another theorem of the same name": (
        "theorem Nat.add_comm (a : Nat) : a + 0 + 0 = a := rfl\n"
        "example (a : Nat) : a + 0 + 0 = a := Nat.add_comm a\n",
        "theorem Nat.add_comm' (a : Nat) : a + 0 + 0 = a := rfl\n"
        "example (a : Nat) : a + 0 + 0 = a := Nat.add_comm' a\n",
        ["duplicate", "use"],
    ),
    "the same definition": (
        "/-- One more. -/\ndef Nat.pred : Nat → Nat\n  | 0 => 0\n  | n + 1 => n\n\n"
        "example : Nat.pred 1 = 0 := rfl\n",
        "example : Nat.pred 1 = 0 := rfl\n",
        ["duplicate"],
    ),
}


@pytest.mark.parametrize("case", cases("upgrade"), ids=name_of)
def test_case(server, environment, case):
    job = server.prove(case["source"], 60, **case["request"])
    assert job["status"] == "proved", job
    assert re.match(".*".join(map(re.escape, case["keeps"])), job["result"], re.DOTALL)
    assert lean_complaints(environment, job["result"]) == []


DRIFTS = {
    "arguments that became implicit": (
        "example (a : List Nat) : (a ++ a).length = a.length + a.length := List.length_append a a",
        (" a a", ""),
    ),
    "a definition that is no longer seen through": (
        "def Big (n : Nat) := 5 ≤ n\nexample (n : Nat) (h : Big n) : 5 ≤ n + 0 := by\n"
        "  simpa using h",
        ("using", "using!"),
    ),
    "a removed lemma": (
        "example (l : List Nat) (h : l.length = 0) : l = [] := List.length_eq_zero.mp h",
        ("eq_zero", "eq_zero_iff"),
    ),
}


@pytest.mark.parametrize("name", DRIFTS)
def test_a_proof_gets_the_smallest_edit(server, name):
    source, (old, new) = DRIFTS[name]
    assert server.prove(source, repair=True)["result"] == source.replace(old, new)


@pytest.mark.parametrize("name", EDITS)
def test_edit(server, name):
    old, new, kinds = EDITS[name]
    job = server.prove(old, upgrade=True)
    assert (job["status"], job["result"]) == ("proved", new), job
    assert [edit["kind"] for edit in job["edits"]] == kinds


def test_a_saved_file_keeps_its_mark_and_line_ends(server):
    old, new, _ = EDITS["another theorem of the same name"]
    job = server.prove("\ufeff" + old.replace("\n", "\r\n"), upgrade=True)
    assert job["result"] == "\ufeff" + new.replace("\n", "\r\n")


def test_repair_alone_edits_nothing_outside_proofs(server):
    job = server.prove(EDITS["noncomputable"][0], repair=True)
    assert (job["status"], job["edits"], job["result"]) == ("invalid", [], None)


def test_nothing_is_guessed_in_a_definition_and_the_rest_goes_on(server):
    faults = "def f (l : List Nat) := l.reversed\ndef Nat.pred (n : Nat) := n + 1\n"
    job = server.prove(faults + "theorem t (a : Nat) : a ≤ a + 1 := by rfl\n", upgrade=True)
    assert (job["status"], job["edits"]) == ("invalid", [])
    assert job["result"].startswith(faults)
    assert [hole["status"] for hole in job["holes"]] == ["proved"]
    assert "`List.reverse`" in " ".join(job["warnings"])


def test_a_proof_that_no_search_finds_is_kept_under_an_option(server, environment):
    source = """\
def Tag := Nat
opaque hard : Nat → Prop
structure Box (α : Type) where val : α
axiom all : ∀ b : Box Nat, hard b.val = True
theorem t (b : Box Tag) : hard b.val := by
  simp only [all]
"""
    fields = {"allow_axioms": ["all"], "budget": {"seconds": 0.001}, "upgrade": True}
    job = server.prove(source, **fields)
    assert [edit["kind"] for edit in job["edits"]] == ["option"], job
    assert job["result"].endswith(source[source.index("theorem") :])
    assert (job["status"], lean_complaints(environment, job["result"])) == ("proved", [])


def test_each_recorded_name_is_gone_and_its_successor_exists(environment):
    known = deprecations.every()
    checks = [
        f"#check @{name}" for each in known for name in (each.old, each.new) if "[" not in name
    ]
    complaints = lean_complaints(environment, "\n".join(["import Std", *checks]))
    assert [re.search("`(.*)`", each)[1] for each in complaints] == [each.old for each in known]


OLD = {
    "lakefile.toml": LAKEFILE + 'globs = ["Demo.*"]\n',
    "Demo.lean": "import Demo.Uses\n",
    "Demo/Shim.lean": 'import Demo.Data.Size\ndeprecated_module (since := "1")\n',
    "Demo/Data/Size.lean": """\
def size (l : List Nat) := l.length
def lost (l : List Nat) := l.reversed
theorem List.length_append (a : List Nat) : size (a ++ a) = 2 * size a := by grind [size]
""",
    "Demo/Uses.lean": """\
import Demo.Shim
import Std.HashSet
def head (l : List Nat) := l.get? 0
theorem uses (a : List Nat) : size (a ++ a) = 2 * size a := List.length_append a
""",
}


@pytest.fixture
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


def test_a_project_is_upgraded_past_an_error_that_stays_and_undone(here, tmp_path):
    project = write(tmp_path, OLD)
    run = here.run(project, "bestfirst", "upgrade", "--summary", "pull.md", COLUMNS="30")
    assert run.returncode == 2, run.stderr
    assert (project / "Demo/Uses.lean").read_text() == (
        "import Demo.Data.Size\nimport Std.Data.HashSet\ndef head (l : List Nat) := l[0]?\n"
        "theorem uses (a : List Nat) : size (a ++ a) = 2 * size a := List.length_append' a\n"
    ), run.stderr
    size = (project / "Demo/Data/Size.lean").read_text()
    assert size == OLD["Demo/Data/Size.lean"].replace("length_append", "length_append'")
    assert "\nDemo/Data/Size.lean:2:29: error" in run.stderr or run.stderr.startswith("Demo/Data")
    assert "whose text changed: head." in run.stderr
    summary = (project / "pull.md").read_text()
    assert "Edits outside proofs: 5. Left: 1." in summary
    assert "- `Demo/Data/Size.lean:2:29`" in summary
    assert here.run(project, "bestfirst", "undo").returncode == 0
    assert {name: (project / name).read_text() for name in OLD} == OLD


def test_a_named_file_s_broken_imports_are_upgraded_and_no_other_file(here, tmp_path):
    broken = "theorem {} (a b : Nat) : a + b = b + a := by\n  exact Nat.old_name a b\n"
    files = {f"Demo/{name}.lean": broken.format(name.lower()) for name in ("Below", "Beside")}
    files |= {"Demo/Top.lean": "import Demo.Below\n", "Demo.lean": "", "lakefile.toml": LAKEFILE}
    run = here.run(write(tmp_path, files), "bestfirst", "upgrade", "Demo/Top.lean")
    assert run.returncode == 0, run.stderr
    changed = [name for name, text in files.items() if (tmp_path / name).read_text() != text]
    assert changed == ["Demo/Below.lean"]
    assert here.run(tmp_path, "lake", "build", "--no-build", "Demo.Top").returncode == 0


def test_many_files_at_once_one_declaration_alone_and_no_failure_twice(here, tmp_path):
    files = {"lakefile.toml": LAKEFILE, "Demo.lean": "import Demo.F3\n" + ENDLESS}
    for n in range(4):
        head = f"import Demo.F{n - 1}\n" * bool(n)
        files[f"Demo/F{n}.lean"] = f"{head}theorem t{n} (a : Nat) : a < a + {n + 1} := sorry\n"
    project = write(tmp_path, files)

    def fix(*words):
        run = here.run(project, "bestfirst", "fix", "--seconds", "2", "--json", *words)
        return json.loads(run.stdout)["files"]

    def outcomes(results):
        return {hole["name"]: hole["status"] for file in results for hole in file["holes"]}

    assert outcomes(fix("--only", "t0")) == {"t0": "proved"}
    assert outcomes(fix()) == {f"t{n}": "proved" for n in range(1, 4)} | {
        "conjecture": "not_proved"
    }
    (again,) = fix()
    assert (outcomes([again]), again["usage"]["tactics"]) == ({"conjecture": "not_proved"}, 0)
    write(project, {"Demo/F0.lean": "theorem t0 : True := trivial\n"})
    assert fix()[0]["usage"]["tactics"] > 0
