"""Broken proofs on real Lean: what is mended, what stays, and what is refused."""

import random
import re

import pytest

from support import ENDLESS, bestfirst, cases, lean_complaints, name_of

SIZE = "def size : List α → Nat\n  | [] => 0\n  | _ :: r => size r + 1\n\n"
SHAPE = "inductive Shape | dot | line (n : Nat) | box (w h : Nat)\n"
WEIGHT = (
    SHAPE + "def weight : Shape → Nat\n  | .dot => 1\n  | .line n => n + 1\n  | .box w _ => w + 2\n"
)
# Each has `«broken¦mended»` where the repair must change it, and `…` for any new text.
MENDED = {
    "a lemma's new name": """\
theorem t (a b : List Nat) : (a ++ b).length = b.length + a.length := by
  rw [«List.append_length¦List.length_append», Nat.add_comm]
""",
    "two new names, one of them a field": """\
theorem t (a b c : Nat) (h : a = b) (k : c ≤ a) : b = a ∧ c < a + 1 := by
  constructor
  · exact h.«symmetry¦symm»  -- turned round
  · exact Nat.«lt_succ_of_leq¦lt_succ_of_le» k
""",
    "a hypothesis's new name": """\
theorem t (p q : Prop) (both : p ∧ q) : q := by
  obtain ⟨hp, holds⟩ := both
  exact «hold¦holds»
""",
    "a simp argument that is gone": SIZE
    + "theorem t (x : α) : size [x] = 1 := by\n  simp [size«, Zyx.qwv¦»]\n",
    "a simp argument that is missing": SIZE
    + """\
theorem t (a b : List α) : size (a ++ b) = size b + size a := by
  induction a with
  | nil => simp [size]
  | cons x r ih =>
    simp [size, ih«]¦…»
""",
    "a missing step, with the author's steps after it": """\
theorem t (p q r : Prop) (f : p → q) (g : q → r) : p → r ∧ r := by
«¦  intro …
»  -- twice the same
  refine ⟨g ?_, g ?_⟩
  · apply f
    assumption
  · apply f
    assumption
""",
    "a new goal before the bullets": """\
theorem t (p q : Prop) (a : Nat) (hp : p) (hq : q) : a ≤ a + 3 ∧ p ∧ q := by
  refine ⟨?_, ?_, ?_⟩
«¦  · …
»  · exact hp
  · exact hq
""",
    "a constructor that is gone": WEIGHT
    + """\
theorem t (s : Shape) : 0 < weight s := by
  cases s with
  | dot => decide
«  | ring r => simp [weight]
¦»  | line n => simp [weight]
  | box w h => simp [weight]
""",
    "a theorem by equations lacks one": WEIGHT
    + """\
theorem t : ∀ s : Shape, 0 < weight s
  | .dot => by decide
  | .line n => Nat.succ_pos n«¦
  | Shape.box _ _ => …»
""",
    "a theorem that calls itself": SIZE
    + """\
theorem t : ∀ a : List α, size a = a.length
  | [] => rfl
  | _ :: r => by simp only [size, List.«cons_length¦length_cons», t r]
""",
    "a term inside a term": """\
theorem t (a b : Nat) (h : a < b) : a ≤ b ∧ b ≠ 0 :=
  ⟨Nat.le_of_lt h, «h¦…»⟩
""",
    "a proof inside a definition": """\
def next (n : Nat) : { k // n < k } :=
  ⟨n + 1, by «simp at n; ¦»omega⟩
""",
    "two laws of an instance": """\
class Bound (α : Type) where
  top : Nat
  pos : 0 < top
  small : top < 9
instance : Bound Unit where
  top := 3
  pos := «rfl¦…»
  small := by
    decide«
    rfl¦»
""",
    "termination": """\
def halve (n : Nat) : Nat := if h : n < 2 then 0 else halve (n / 2) + 1
termination_by n
decreasing_by «exact Nat.lt_irrefl n¦…»
""",
    "an unclosed bracket": SIZE + "theorem t (x : α) : size [x] = 1 := by\n  simp [size«¦]»\n",
    "begin and end": """\
namespace Old
theorem t (p q : Prop) (h : p ∧ q) : q :=
«begin
  exact h.2,
end¦by
  exact h.2»

theorem u (p : Prop) (h : p) : p := h
end Old
""",
    "a step under `stop` that works": """\
theorem t (p : Prop) (h : p) : p ∧ p := by
  constructor
  · exact h
«  stop
¦»  · exact h
""",
    "a sorry in a broken proof": """\
theorem t (a b : Nat) : a + b = b + a ∧ a ≤ a := by
  constructor
  · «sorry¦…»
  · exact Nat.«le_reflexive¦le_refl» a
""",
    "comments outlive their steps": """\
theorem t (n : Nat) : n < 2 * n + 1 := by
«  have wrong : n < 2 * n := by omega
¦»  -- the key step
«  exact Nat.lt_succ_of_lt wrong¦  …»
""",
}
_EDIT = re.compile("«(.*?)¦(.*?)»", re.DOTALL)


def broken(case):
    return _EDIT.sub(r"\1", case)


def is_mended(case, result):
    return re.fullmatch("(?s:.+)".join(map(re.escape, _EDIT.sub(r"\2", case).split("…"))), result)


@pytest.mark.parametrize("case", cases("repair"), ids=name_of)
def test_case(server, environment, case):
    job = server.prove(case["source"], **case["request"])
    assert job["status"] in case["expect"], case["why"]
    if "holes" in case:
        for hole, allowed in zip(job["holes"], case["holes"], strict=True):
            assert hole["status"] in allowed
    if job["status"] == "proved":
        assert lean_complaints(environment, job["result"]) == []
        assert re.match("(?s:.*?)".join(map(re.escape, case["keeps"])), job["result"])
    else:
        assert job["result"] in (None, case["source"])


@pytest.mark.parametrize("name", MENDED)
def test_the_smallest_change_is_made(server, environment, name):
    job = server.prove(broken(MENDED[name]), repair=True)
    assert job["status"] == "proved", job
    assert is_mended(MENDED[name], job["result"]), job["result"]
    assert lean_complaints(environment, job["result"]) == []


def test_a_byte_order_mark_and_crlf_come_back(server):
    case = MENDED["two new names, one of them a field"] + MENDED["two laws of an instance"]
    job = server.prove("\ufeff" + broken(case).replace("\n", "\r\n"), repair=True)
    assert job["result"].startswith("\ufeff")
    assert job["result"].count("\n") == job["result"].count("\r\n")
    assert is_mended(case, job["result"][1:].replace("\r\n", "\n"))


def test_each_hole_tells_its_story_and_one_that_stays_broken_holds_up_no_other(server):
    hopeless = ENDLESS.replace("by sorry", "by\n  -- surely\n  simp at n\n  decide")
    easy = "theorem easy (a : Nat) : a ≤ a := by\n  exact Nat.le_reflexive a\n"
    rest = "theorem uses : ∃ k, collatz k 8 = 1 := conjectur 7\nexample : True := sorry\n"
    job = server.prove(hopeless + easy + rest, 4, repair=True)
    assert [(hole["status"], hole["line"], hole["end_line"]) for hole in job["holes"]] == [
        ("not_proved", 4, 7),
        ("proved", 8, 9),
        ("conditional", 10, 10),
        ("proved", 11, 11),
    ]
    assert job["result"].startswith(hopeless + easy.replace("le_reflexive", "le_refl"))
    stays, mended, _, blank = (hole["repair"] for hole in job["holes"])
    assert (stays["replacement"], blank) == (None, None)
    assert mended["original"] == "by\n  exact Nat.le_reflexive a"
    assert mended["replacement"] == "by\n  exact Nat.le_refl a"
    assert "Nat.le_reflexive" in mended["error"]
    assert job["holes"][1]["proof"] == "exact Nat.le_refl a"


def test_only_takes_any_line_of_a_broken_proof(server):
    first = "theorem a : 1 = 1 := by\n  rfl\n  rfl\n"
    job = server.prove(first + first.replace(" a ", " b "), repair=True, only=[6])
    assert (job["status"], job["result"]) == ("proved", first + "theorem b : 1 = 1 := by\n  rfl\n")


@pytest.mark.parametrize(
    "source",
    [
        "def n : Nat := by exact nothing\n",
        "example : Nat := by\n  exact 1,\n",
        "def f (n : Nat) : Nat := by\n  admit\n",
        "theorem t : 1 = 1 := by\n  rfl\n\nlemme u : 2 = 2 := rfl\n",
        "theorem t (h : (⟨3, by omega⟩ : Fin 2) = 0) : True := trivial\n",
    ],
)
def test_data_and_statements_are_never_repaired(server, source):
    job = server.prove(source, repair=True)
    assert (job["status"], job["result"]) == ("invalid", None)


def test_without_repair_a_broken_proof_is_invalid_and_the_reply_says_what_to_do(server):
    job = server.prove("theorem t : 1 = 1 := by\n  rfl\n  rfl\nexample : True := sorry")
    assert job["status"] == "invalid"
    assert "--repair" in job["warnings"][0]


def test_a_repair_cannot_rest_on_an_axiom_or_go_round_in_a_circle(server):
    for proof in ("by\n  skip at t\n  exact wish", "t"):
        job = server.prove(f"axiom wish : 1 = 2\ntheorem t : 1 = 2 := {proof}\n", 3, repair=True)
        assert job["status"] == "not_proved"


def test_any_damage_to_a_proof_leaves_the_text_around_it(server, environment):
    head = SIZE + "theorem t (a b : List α) : size (a ++ b) = size a + size b := by\n"
    lines = ["  induction a with", "  | nil =>", "    simp [size]", "  | cons x r ih =>"]
    lines += ["    simp only [List.cons_append, size,", "      ih]", "    omega"]
    tail, chance = "\n\n/-- Next. -/\ntheorem u : size [1] = 1 := rfl\n", random.Random(0)
    for _ in range(8):
        damaged, at = list(lines), chance.randrange(len(lines))
        damaged[at : at + 1] = chance.choice([[], [lines[at][:-3]], [lines[at] + " ⟨"]])
        job = server.prove(head + "\n".join(damaged) + tail, repair=True)
        assert job["status"] == "proved", damaged
        assert job["result"].startswith(head)
        assert job["result"].endswith(tail)
        assert lean_complaints(environment, job["result"]) == []


def test_the_command_mends_a_folder_in_place(server, tmp_path):
    case = MENDED["a lemma's new name"]
    (tmp_path / "Broken.lean").write_text(broken(case))
    (tmp_path / "Sound.lean").write_text("theorem s : True := trivial\n")
    run = bestfirst("prove", tmp_path, "--repair", "--write", "--url", server.url)
    assert run.returncode == 0, run.stderr
    assert is_mended(case, (tmp_path / "Broken.lean").read_text())
    assert "+   rw [List.length_append, Nat.add_comm]" in run.stderr.decode()
