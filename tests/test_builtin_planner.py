"""Conjectures and counterexamples, through the real service."""

import random
import re

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.outline import Outline, Power, Statement
from bestfirst.planner.arithmetic import arithmetic_steps
from bestfirst.planner.extract import steps_in
from support import first_state, lean_complaints

TREES = """\
inductive Tree | leaf | node (l : Tree) (x : Nat) (r : Tree)
def Tree.size : Tree → Nat
  | leaf => 0
  | node l _ r => l.size + 1 + r.size
def Tree.count : Tree → Nat → Nat
  | leaf, n => n
  | node l _ r, n => l.count (r.count n + 1)
"""
NEED_A_LEMMA = {
    "accumulator": TREES + "theorem t (t : Tree) : t.count 0 = t.size := by sorry",
    "cycle": "theorem t (n : Nat) : 3 ^ n % 13 ≠ 5 := by sorry",
    "factor": "theorem t (a b : Nat) (h : a * b = 391) (ha : 1 < a) (hb : a < b) : b = 23 := sorry",
    "integer": "theorem t (a b : Int) (h : a * b = 35) : a + b ≠ 13 := by sorry",
    "exponent": "theorem t (i j : Nat) (h : 5 ^ i * 2 ^ j = 4000) : j = 5 := by sorry",
}


@pytest.mark.parametrize("kind", NEED_A_LEMMA)
def test_a_lemma_is_found(server, environment, kind):
    job = server.prove(NEED_A_LEMMA[kind], 40, planner="always")
    assert job["status"] == "proved", job["holes"]
    assert any(step["used"] for step in job["holes"][0]["plan"])
    assert lean_complaints(environment, job["result"]) == []


@pytest.mark.parametrize(
    "statement",
    [
        "(a b : Nat) : a - b + b = a",
        "(a : Int) (h : a ≠ 0) : 0 < a * a * a",
        "{α : Type} (xs ys : List α) : xs ++ ys = ys ++ xs",
        "(t : Tree) : t.size < 2",
        ": 2 + 2 = 5",
    ],
)
def test_a_false_theorem_is_refuted_with_a_proof_of_its_negation(server, environment, statement):
    source = f"{TREES}theorem t {statement} := by sorry\n"
    job = server.prove(source, 600)
    (hole,) = job["holes"]
    assert (job["status"], hole["status"], job["result"]) == ("not_proved", "refuted", source)
    assert hole["counterexample"]
    proof = hole["refutation"].replace("\n", "\n  ")
    negation = f"{source}example : ¬ (type_of% @t) := by\n  {proof}\n"
    assert len(lean_complaints(environment, negation)) == 1  # the theorem's own `sorry`


def test_a_false_step_of_a_true_theorem_is_no_refutation(server):
    source = "theorem t (n : Nat) : n = n := by\n  have h : n < 3 := by sorry\n  rfl\n"
    (hole,) = server.prove(source, 600)["holes"]
    assert (hole["status"], hole["counterexample"]) == ("not_proved", "n = 3")


COMPARISONS = """\
inductive Tally | none | more (rest : Tally) {deriving}
def alike : Tally → Tally → Bool
  | .none, .none => true
  | .more a, .more b => alike a b
  | _, _ => false
def fewer : Tally → Tally → Bool
  | _, .none => false
  | .none, _ => true
  | .more a, .more b => fewer a b
example (a b : Tally) : (alike a b && fewer a b) = false := sorry
"""


@pytest.mark.parametrize(
    ("deriving", "law"),
    [("deriving DecidableEq", "alike a b = decide (a = b)"), ("", "alike a b = true ↔ a = b")],
)
async def test_a_comparison_that_is_equality_gets_one_law(verifier, deriving, law):
    state, _ = await first_state(verifier, COMPARISONS.format(deriving=deriving))
    found = await questions.conjectures(verifier, state, 60, explore=True)
    claims = [conjecture.statement.partition(", ")[2] for conjecture in found]
    assert [claim for claim in claims if claim.startswith("alike a b =")] == [law]
    assert "fewer a b = true → fewer a b.more = true" in claims


def test_a_cycle_of_remainders_is_true():
    seeded = random.Random(0)
    for _ in range(200):
        power = Power(base=seeded.randint(2, 30), exponent="n", carrier="Nat")
        moduli = [seeded.randint(2, 24)]
        outline = Outline(locals=[], target=Statement(text=""), powers=[power], moduli=moduli)
        claim = next(arithmetic_steps(outline)).partition(" : ")[2].partition(" := ")[0]
        for lean, python in {"∧": "and", "∨": "or", "^": "**", " = ": " == ", "≤": "<="}.items():
            claim = claim.replace(lean, python)
        assert all(eval(claim, {"n": n}) for n in range(60)), claim


A, B = "have a : 1 = 1", "have b : f (x := 2) = 2"


@pytest.mark.parametrize(
    "reply",
    [
        f"{A}\n{B}",
        f"We have two steps.\n\n1. {A}\n2. {B}\n",
        f"First `{A}`, and then `{B}`.",
        f"A draft: `have c : 3 = 3`\r\n```lean4\r\n{A}\r\n{B}\r\n```",
        f"<think>```\nhave c : 3 = 3\n```</think>\n- {A}\n- {B}",
        f"<think>\n```\nhave c : 3 = 3\n```\nNo.\n```\n{A}\n{B}",
        f'{{"plan": ["{A}", "{B}"]}}',
        "```lean\ntheorem t : p := by\n  " + A + "\n  " + re.sub(" = ", " =\n    ", B) + "\n```",
    ],
)
def test_steps_are_found_in_any_wrapping(reply):
    assert [" ".join(step.split()) for step in steps_in(reply)] == [A, B]
