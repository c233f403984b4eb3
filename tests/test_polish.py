"""Found proofs, and what they are tidied into."""

import random
import re

import pytest

from bestfirst.core.contracts.probe import Block, Probe, Span
from bestfirst.core.lean_style import Style
from bestfirst.search.graph.proof import Proof
from bestfirst.search.polish.polisher import Polisher
from bestfirst.search.repair.gaps import filled
from bestfirst.search.repair.script import Script
from support import first_state, lean_complaints

FILE = """\
inductive Dir | up | down | left (n : Nat) | right (n : Nat)
def Dir.cost : Dir → Nat | .left n => n + 1 | _ => 1
def half : Nat → Nat | 0 | 1 => 0 | n + 2 => half n + 1
"""
DIRECTIONS = "cases d with\n| up => ?_\n| down => ?_\n| left n => ?_\n| right n => ?_"


def steps(*tactics):
    """One after the other. A list gives the proofs of several goals."""
    first, *rest = tactics
    if rest and isinstance(rest[0], list):
        return Proof(first, tuple(p if isinstance(p, Proof) else Proof(p) for p in rest[0]))
    return Proof(first, (steps(*rest),) if rest else ())


TIDIED = {
    "a have that is used once": (
        "(p q : Prop) (f : p → q) (hp : p) : q ∨ False",
        steps("have hq := f hp", "exact .inl hq"),
        "exact .inl (f hp)",
    ),
    "a lemma that is the goal": (
        "(a : Nat) : a ≤ a + 1",
        steps("have law : ∀ (b : Nat), b ≤ b + 1 := ?_", ["exact law a", "omega"]),
        "omega",
    ),
    "a lemma's binders": (
        "(a : Nat) : half (a + a) = a ∧ True",
        steps(
            "have law : ∀ (b : Nat), half (b + b) = b := ?_",
            ["simp [law]", steps("intro b", "induction b <;> grind [half]")],
        ),
        "have law (b : Nat) : half (b + b) = b := by\n  induction b <;> grind [half]\nsimp [law]",
    ),
    "terms under a constructor": (
        "(p q : Prop) : p ∧ q → q ∧ p",
        steps("intro h", "obtain ⟨a, b⟩ := h", "constructor", ["exact b", "exact a"]),
        "intro ⟨a, b⟩\nexact ⟨b, a⟩",
    ),
    "facts that are not used": (
        "(a b : Int) : 2 * (a * b) ≤ a * a + b * b",
        steps(
            "have := Int.sq_nonneg a\nhave := Int.sq_nonneg (a - b)\nhave := Int.sq_nonneg b",
            "grind",
        ),
        "have := Int.sq_nonneg (a - b)\ngrind",
    ),
    "lemmas that are not used, in each list of a step": (
        "(d : Dir) : half 1 = 0 ∧ 0 < d.cost",
        steps(
            "constructor\n· simp only [Dir.cost,\n    half]\n"
            "· cases d <;> simp +arith [half, Dir.cost]"
        ),
        "constructor\n· simp only [half]\n· cases d <;> simp +arith [Dir.cost]",
    ),
    "cases that are alike": (
        "(d : Dir) : 0 < d.cost",
        steps(DIRECTIONS, ["decide", "decide", "simp [Dir.cost]", "simp [Dir.cost]"]),
        "cases d <;> simp [Dir.cost]",
    ),
    "one case that differs": (
        "(d : Dir) : 0 < d.cost",
        steps(
            DIRECTIONS, [*["exact Nat.one_pos"] * 2, "exact Nat.succ_pos n", "exact Nat.one_pos"]
        ),
        "cases d with\n| left n => exact Nat.succ_pos n\n| _ => exact Nat.one_pos",
    ),
    "a variable that need not be general": (
        "(a b : Nat) : a + b - b = a",
        steps("induction b generalizing a with\n| zero => ?_\n| succ b ih => ?_", ["rfl", "omega"]),
        "omega",
    ),
    "inaccessible names": (
        "(n : Nat) : half n ≤ n",
        steps(
            "fun_induction half n",
            ["decide", "decide", "rename_i ih\nexact Nat.succ_le_succ (Nat.le_succ_of_le ih)"],
        ),
        "fun_induction half n with\n"
        "| case3 _ ih => exact Nat.succ_le_succ (Nat.le_succ_of_le ih)\n| _ => decide",
    ),
    "a simp that the next step relies on": (
        "(p : Nat → Prop) (a b : Nat) (e : a = b) (h : p b) : p (a + 0) ∧ True",
        steps("simp", "subst e", "exact h"),
        "simp only [Nat.add_zero, and_true]\nsubst e\nexact h",
    ),
}


@pytest.mark.parametrize("kind", TIDIED)
async def test_a_proof_is_tidied(verifier, kind):
    statement, found, expected = TIDIED[kind]
    state, _ = await first_state(verifier, f"{FILE}example {statement} := by sorry")
    assert (await Polisher(verifier, state, found).polish()).text == expected


def test_a_file_that_indents_by_four_gets_such_a_proof(server, environment):
    earlier = "theorem one : 1 = 1 := by\n    rfl\n"
    earlier += "inductive R : Nat → Prop | zero : R 0 | next : R n → R (n + 1)\n"
    goal = "theorem t (n : Nat) : R n"
    job = server.prove(f"{earlier}{goal} := sorry\n")
    assert job["result"].partition(f"{goal} := by")[2].startswith("\n    ")
    assert lean_complaints(environment, job["result"]) == []


def test_a_lone_term_is_written_as_one(server):
    job = server.prove("theorem t (p q : Prop) (a : p) (b : q) : p ∧ q := ⟨sorry, sorry⟩\n")
    assert job["result"].endswith(":= ⟨a, b⟩\n")


def test_a_new_warning_is_reported(server):
    source = "theorem t (a : Nat) (idle : 0 < a) : a = a := by sorry\n"
    (warning,) = server.prove(source)["warnings"]
    assert "of the result" in warning
    assert "idle" in warning


def test_blocks_are_indented_as_in_the_file():
    proof = [
        "cases b with",
        "| true =>",
        "  constructor",
        "  · have h : p := by",
        "      simp",
        "    rfl",
    ]
    assert Style(indent=4).fit(proof, 4) == [
        *["cases b with", "| true =>", "    constructor", "    · have h : p := by"],
        *["          simp", "      rfl"],
    ]


def test_wrapping_keeps_the_words_and_the_width():
    chance = random.Random(0)
    for _ in range(200):
        names = ["x" * chance.randint(1, 20) for _ in range(chance.randint(1, 40))]
        line = chance.choice(["", "· ", "| succ n ih => "]) + f"simp [{', '.join(names)}] at h"
        style, column = (
            Style(chance.choice([2, 4]), chance.choice([80, 100])),
            chance.randint(2, 10),
        )
        lines = style.fit([line], column)
        assert " ".join(lines).split() == line.split()
        assert max(map(len, lines)) + column <= style.width


@pytest.mark.parametrize(
    "text",
    [
        """\
by_cases h : x ≤ y <;>
  simp only [insert, h, if_true, List.countP_cons, ih] <;> omega""",
        """\
theorem attained (xs ys : List Int) :
    ∃ l : List Int, l.Sublist xs ∧ l.length = best xs ys := by""",
        """\
have key (a : Array Int) (l : List Int) :
    l ∈ a.foldl (fun acc x => acc ++ acc.map (x :: ·)) [[]] ↔
    l.Sublist a.toList.reverse := by""",
        """\
exact ⟨first_part, second_part,
  by rw [Nat.add_comm a b, Nat.add_comm b a]; omega⟩""",
        """\
have bound : a + b < a + b + 1 := by
  rw [Nat.add_comm a b, Nat.add_comm b a]; omega""",
    ],
)
def test_a_line_breaks_at_its_loosest_operator(text):
    assert "\n".join(Style(width=66).fit([" ".join(text.split())], 0)) == text


def test_a_proof_is_indented_from_its_theorem_and_not_from_the_statement_s_last_line(server):
    head = f"theorem t (p q : Prop) (hp : p) (hq : q) :\n    {'p ∧ ' * 22}q := by"
    assert re.match(r"\n  \S", server.prove(f"{head} sorry\n")["result"].removeprefix(head))


def test_a_longer_proof_after_a_semicolon_moves_its_block_below():
    text = "by\n  cases n with\n  | zero => rfl\n  | succ n => rw [f]; sorry"
    first, gap = (Span(text.index(s), text.index(s) + len(s)) for s in ("rw [f]", "sorry"))
    block = Block(owner=Span(text.index("| succ"), len(text)), steps=[first, gap])
    script = Script(text, Probe(parsed=True, errors=[], blocks=[block]))
    assert filled(script, {gap: "grind"}, Style(), 0).endswith("=> rw [f]; grind")
    below = filled(script, {gap: "simp\ngrind"}, Style(), 0)
    assert below.endswith("| succ n =>\n    rw [f]\n    simp\n    grind")
