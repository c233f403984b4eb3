"""Programs with loops, their counterexamples, and the lemmas that their proofs bring."""

import pytest

from bestfirst.core.lean_style import Style
from support import cases, lean_complaints, name_of

# No number of unrolled steps makes its accumulator general, so every proof needs a lemma.
TOTAL = """\
/-- Adds up a list, with a fee for each item. -/
def total (xs : List Nat) : Nat := go xs 0
where go : List Nat → Nat → Nat
  | [], acc => acc
  | x :: rest, acc => go rest (acc + 3 * x + 2)

-- The specification.
theorem total_eq (xs : List Nat) : total xs = 3 * xs.sum + 2 * xs.length := by
  sorry
"""


@pytest.mark.parametrize("case", cases("loops"), ids=name_of)
def test_case(server, environment, case):
    job = server.prove(case["source"], 90)
    is_refuted = job["holes"][-1]["status"] == "refuted"
    assert ("refuted" if is_refuted else job["status"]) in case["expect"], job["holes"]
    assert is_refuted or lean_complaints(environment, job["result"]) == []


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_lemmas_stand_above_the_theorem_and_its_comment(server, environment, ending):
    source = TOTAL.replace("\n", ending)
    job = server.prove(source, 90, lemmas="above", search={"reuse": False})
    (hole,) = job["holes"]
    assert hole["lemmas"], job["result"]
    before, comment, after = source.partition("-- The specification.")
    assert job["result"].startswith(before + "private theorem ")
    assert comment + after.removesuffix("sorry" + ending) in job["result"]
    assert "have" not in hole["proof"]
    assert job["result"].count("\r") == (job["result"].count("\n") if "\r" in ending else 0)
    assert lean_complaints(environment, job["result"]) == []


def test_by_default_only_the_hole_changes(server):
    job = server.prove(TOTAL, 90, search={"reuse": False})
    assert job["status"] == "proved"
    assert job["result"].startswith(TOTAL.removesuffix("sorry\n"))


def test_a_true_lemma_in_the_context_does_not_turn_testing_off(server):
    source = """\
theorem t : True := by
  have fine : ∀ (a b : List Nat), (a ++ b).length = a.length + b.length := by simp
  have wrong : ∀ l : List Nat, l.length = 1 := by sorry
  trivial
"""
    (hole,) = server.prove(source, 60)["holes"]
    assert (hole["status"], hole["counterexample"]) == ("not_proved", "l = []")


def test_a_failure_shows_distinct_goals_with_their_steps(server):
    source = """\
def steps : Nat → Nat → Nat
  | 0, n => n
  | k + 1, n => steps k (if n % 2 = 0 then n / 2 else 3 * n + 1)
theorem ends (n : Nat) : ∃ k, steps k (n + 1) = 1 := by sorry
"""
    (hole,) = server.prove(source, 3)["holes"]
    assert len(set(hole["open_goals"])) == len(hole["open_goals"]) == len(hole["open_steps"]) > 0
    assert "a * b" not in (hole["partial_proof"] or "")


def test_a_long_statement_breaks_between_binders_or_at_its_colon():
    binders = "(acc : List (Char × Nat)) (rest : List Char) (h : ∀ p ∈ acc, p.2 > 0)"
    line = f"have positive {binders} : ∀ p ∈ encodeAux acc rest, p.2 > 0 := by"
    for width in range(60, len(line)):
        for part in Style(width=width).fit([line], 0):
            assert len(part) <= width
            assert part.count("(") == part.count(")")
            assert part.strip() not in ("by", ":= by")
