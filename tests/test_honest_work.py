"""Holes that must be proved, or refused for their true reason, wherever Lean allows them."""

import pytest

from bestfirst.core.contracts.jobs import Report
from bestfirst.core.settings import Settings
from support import Scripted, lean_complaints, work_on

PROVED = {
    "let rec": "def total (a : Array Nat) (n : Nat) (hn : n ≤ a.size) : Nat :=\n"
    "  let rec go : (i : Nat) → i ≤ n → Nat\n    | 0, _ => 0\n"
    "    | i + 1, h => a[i]'(by sorry) + go i (by omega)\n  go n (Nat.le_refl n)\n",
    "captured let": "def last (a : Array Nat) (h : 0 < a.size) : Nat :=\n  let i := a.size - 1\n"
    "  let rec go : Nat → Nat\n    | 0 => a[i]'(by sorry)\n    | k + 1 => go k\n  go 2\n",
    "partial helper": "partial def scan (a : Array Nat) (h : 0 < a.size) : Nat := go 0\n"
    "where go (i : Nat) : Nat := if i > 9 then a[0]'(by sorry) else go (i + 1)\n",
    "used helper": "def first (a : Array Nat) (h : 0 < a.size) : Nat := go\n"
    "where go : Nat := a[0]'(by sorry)\n"
    "theorem same (a h) : first a h + 0 = first a h := by sorry\n",
    "instance binder": "example : ∀ {α : Type} [Inhabited α] (l : List α), l ++ [] = l := sorry\n",
    "implicit argument": "theorem t [Inhabited α] (l : List α) : l ++ [] = l := sorry\n",
    "implicit in exact": "theorem t : (∀ {n : Nat}, n < n + 1) ∧ True := by\n"
    "  exact ⟨sorry, trivial⟩\n",
    "two measures": "def walk (a b : Nat) : Nat :=\n"
    "  if h : b = 0 then a else walk (a + 1) (b / 2) + walk (a + 2) (b - 1)\n"
    "decreasing_by all_goals sorry\ntheorem t : walk 1 0 = 1 := by sorry\n",
    "measure of a difference": "def up (i n : Nat) : Nat :=\n"
    "  if h : i < n then up (i + 2) n + 1 else 0\ndecreasing_by sorry\n",
    "lexicographic": "def ack : Nat → Nat → Nat\n  | 0, n => n + 1\n  | m + 1, 0 => ack m 1\n"
    "  | m + 1, n + 1 => ack m (ack (m + 1) n)\ndecreasing_by all_goals sorry\n",
    "guard": "def one : Fin 2 := ⟨1, sorry⟩\n#guard one.val == 1\n"
    "/-- info: 1 -/\n#guard_msgs in\n#eval one\n",
    "only unreached": "theorem t (a : Nat) : a ≤ a := by first | omega | sorry\n",
    "unreached beside a hole": "theorem t (a : Nat) : a ≤ a ∧ a < a + 1 := by\n"
    "  constructor\n  · first | omega | sorry\n  · sorry\n",
    "alike in one hole": "example : (3 - 4 : Nat) ≤ 0 ∧ (3 - 4 : Rat) ≤ 0 := by sorry\n",
    "section instance": "variable {α : Type} [BEq α] [LawfulBEq α]\n"
    "example (a : α) : { b : Bool // b = true } := ⟨a == a, sorry⟩\n",
    "default in a section": "variable (m : Nat) (big : m > 3)\n"
    "structure S where\n  n : Nat\n  h : n < n + 12 := sorry\n",
    "goal about a hole": "example : (#[1, 2][1]'(by sorry)) + 0 = #[1, 2][1]! := by sorry\n",
    "example in a module": "module\nnamespace N\nexample (n : Nat) : n ≤ n + 1 := sorry\n",
}


@pytest.mark.parametrize("kind", PROVED)
def test_proved(server, environment, kind):
    job = server.prove(PROVED[kind])
    assert job["status"] == "proved", job["detail"] or job["holes"]
    assert lean_complaints(environment, job["result"]) == []


SECTION = "variable (n : Nat) (oops : n + 1 = 0)\n"


def test_a_section_hypothesis_is_used_only_where_it_is_needed(server, environment):
    job = server.prove(SECTION + "example : n < n + 3 := by sorry\n")
    assert (job["status"], job["warnings"]) == ("proved", [])
    assert lean_complaints(environment, job["result"]) == []
    job = server.prove(SECTION + "example : n + 3 < n := by sorry\n")
    assert (job["status"], "`oops`" in job["warnings"][0]) == ("proved", True)
    assert server.prove(SECTION + "theorem t : n + 3 < n := by sorry\n")["status"] == "not_proved"


def test_verify_warns_of_what_a_proof_takes_from_its_section(api):
    source = "class Good (n : Nat) : Prop where\n  big : 5 < n\nvariable (n : Nat) [g : Good n]\n"
    proof = "exact Nat.lt_trans (by decide) g.big"
    example, definition = (
        api.post("/verify", json={"source": source + last, "proof": proof}).json()
        for last in ("example : 0 < n := sorry", "def d : Fin n := ⟨0, sorry⟩")
    )
    assert (example["valid"], "`g`" in example["warnings"][0]) == (True, True)
    assert (definition["valid"], "signature" in definition["reason"]) == (False, True)


POSITIVE = "variable (n : Nat) (h : n > 0)\n"
WRONG_TURN = "have wrong : n = 7 := sorry; wrong ▸ (by decide)\n"


@pytest.mark.parametrize(
    ("source", "status"),
    [
        (POSITIVE + "example : n = 1 := by sorry", "refuted"),
        (POSITIVE + "def N.one : n = 1 := by sorry", "refuted"),
        ("namespace N\nopen Nat in\nexample (n : Nat) : n = 1 := by sorry", "refuted"),
        (POSITIVE + f"example : n ≠ 0 := {WRONG_TURN}", "not_proved"),
        (POSITIVE + f"def pos : n ≠ 0 := {WRONG_TURN}", "not_proved"),
        (
            f"variable (n : Nat)\nvariable (h : n > 0) in\nexample : n ≠ 0 := {WRONG_TURN}",
            "not_proved",
        ),
        (POSITIVE + "example : n ≠ 0 := by\n  clear h\n  sorry", "not_proved"),
        (
            f"variable (n : Nat) [NeZero n]\nomit [NeZero n]\nexample : n ≠ 0 := {WRONG_TURN}",
            "not_proved",
        ),
        (
            f"theorem t (n : Nat) (h : n > 0) : n ≠ 0 := aux\nwhere aux : n ≠ 0 := {WRONG_TURN}",
            "not_proved",
        ),
    ],
)
def test_a_refutation_speaks_of_all_that_a_proof_may_use(server, source, status):
    (hole,) = server.prove(source, 8)["holes"]
    assert hole["status"] == status, hole
    if status == "refuted" and POSITIVE in source:
        assert hole["counterexample"] == "n = 2"


@pytest.mark.parametrize(
    ("source", "status", "words"),
    [
        ("\ntheorem t : 1 = 1 := by admit", "invalid", ["Line 2", "`admit`", "`sorry`"]),
        ("theorem t : 1 = 1 := by\n  stop\n  rfl", "invalid", ["Line 2", "`stop`"]),
        ("theorem t : 1 = 1 := by\n  stop\n  sorry", "not_proved", ["Line 2", "`stop`"]),
        ("theorem t : 1 = 1 ∧ 2 = 2 := ⟨sorry,\n  by admit⟩", "not_proved", ["Line 2", "`admit`"]),
        (
            'macro "later" : tactic => `(tactic| sorry)\ntheorem t : 1 = 1 := by later',
            "invalid",
            ["Line 2", "`later`", "no hole"],
        ),
        (
            "theorem t (a : Nat) (h : 0 < a) : a / a = 1 := by\n"
            "  simp (disch := sorry) only [Nat.div_self]",
            "not_proved",
            ["line 2", "discharger", "omega"],
        ),
        ("structure S where\n  h : 1 = 2 := by sorry", "not_proved", ["line 2", "default tactic"]),
        ("-- mine\rtheorem t : 1 = 1 := by\r  sorry\r", "invalid", ["CR", "LF"]),
        ("def one : Fin 2 := ⟨1, sorry⟩\n#guard one.val == 0", "invalid", ["filled", "line 2"]),
        (
            "def f (a b : Nat) : Nat := if b = 0 then a else f (a + 1) (b + 1)\n"
            "decreasing_by sorry",
            "not_proved",
            ["termination_by"],
        ),
    ],
)
def test_the_reason_names_the_cause(server, source, status, words):
    job = server.prove(source, 3)
    reasons = " ".join(filter(None, [job["detail"], *(hole["reason"] for hole in job["holes"])]))
    assert (job["status"], [word for word in words if word not in reasons]) == (status, []), reasons


NATIVE = """\
@[irreducible] def big : Nat := (List.range 50).sum
theorem big_eq : big = 1225 := by native_decide
theorem t : 1000 < big := by
"""


@pytest.mark.parametrize("proof", ["  rw [big_eq]\n  sorry\n", "  have h := big_eq\n  sorry\n"])
def test_a_native_lemma_needs_allow_axioms(server, proof):
    (hole,) = server.prove(NATIVE + proof)["holes"]
    assert (hole["status"], '"native" to allow_axioms' in hole["reason"]) == ("not_proved", True)
    assert server.prove(NATIVE + proof, allow_axioms=["native"])["status"] == "proved"


def test_a_search_that_was_refused_a_lemma_names_the_option(server):
    source = "opaque f : Nat\naxiom f_pos : 0 < f\n@[simp] theorem f_ne : f ≠ 0 := by\n"
    source += "  have := f_pos; omega\ntheorem t : f ≠ 0 := by sorry\n"
    assert '"f_pos" to allow_axioms' in server.prove(source, 3)["holes"][0]["reason"]
    assert server.prove(source, allow_axioms=["f_pos"])["status"] == "proved"


def test_native_lets_the_search_use_bv_decide(server):
    source = "import Std.Tactic.BVDecide\n"
    source += "example (x y : BitVec 32) : (x &&& y) + (x ||| y) = x + y := by sorry\n"
    (hole,) = server.prove(source, 60, allow_axioms=["native"])["holes"]
    assert (hole["status"], hole["proof"]) == ("proved", "bv_decide")


async def test_the_search_goes_on_after_a_refused_proof(verifier):
    """The first proof takes `h`, and the line below it then fails."""
    source = "variable (a : Nat) (h : a ≤ a + 1)\ndef d : a ≤ a + 1 := by sorry\n"
    source += "example : 1 ≤ 2 := d 1\n"
    policy = Scripted("exact h", "exact Nat.le_succ a")
    status, report = await work_on(verifier, Settings(), [], source, policy, planner="off")
    assert (status, report.holes[0].proof) == ("proved", "exact Nat.le_succ a")


async def test_a_machine_with_many_cores_runs_jobs(verifier):
    source, policy = "example : True := sorry", Scripted("trivial")
    status, report = await work_on(verifier, Settings(workers=200), [], source, policy)
    assert status == "proved"
    assert Report.model_validate(report.model_dump()).setup.search.agents == 200
