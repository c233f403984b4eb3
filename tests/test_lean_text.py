"""Reading Lean by its layout."""

import random

import pytest

from bestfirst.core.lean_text.blocks import Structure
from bestfirst.core.lean_text.commands import commands_of, header_lines
from bestfirst.core.lean_text.tokens import tokens_of

FILE = """/- theorem no /- nested -/ -/ module
public import all A.B
namespace A.B
/-- theorem doc -/
@[simp, instance] private theorem one : let k := 1; k = 1 := by
  open Nat in simp
  set_option x true in rfl
section S
  variable (n : Nat)
  open Nat in
  lemma _root_.two (x : Int) :
      |x| = '"'.toNat
    | 0 => "def"
end S
mutual
def even : Nat := odd where go := 1
def odd := let rec up := 2; up
end
deriving instance Repr for T
class inductive C
theorem dots : 1 + 2 = 2 + 1 := Nat.add_comm ..
instance (priority := 10) : C := c
end A.B
example : True := trivial example : True := by
trivial
"""


def test_a_file_is_cut_into_its_commands():
    assert [len(line) for line in header_lines(tokens_of(FILE))] == [1, 4]
    declared = [d for command in commands_of(FILE) for d in command.declarations]
    assert [(d.name, " ".join(t.text for t in d.proof[:2])) for d in declared] == [
        ("A.B.one", "by open"),
        ("two", "| 0"),
        ("A.B.even", "odd"),
        ("A.B.odd", "let rec"),
        ("A.B.C", ""),
        ("A.B.dots", "Nat.add_comm .."),
        (None, "c"),
        (None, "trivial"),
        (None, "by trivial"),
    ]


@pytest.mark.parametrize(
    ("text", "blocks"),
    [
        ("by a; b <;>\n   c\n   d", [["a", "b <;>\n   c", "d"]]),
        ("⟨by exact ∀ x, p, by b⟩", [["exact ∀ x, p"], ["b"]]),
        ("by\n  have := by a; b\n  c", [["have := by a; b", "c"], ["a", "b"]]),
        (
            "by\n  cases n with\n  | z => a\n  | s =>\n    exact fun x => x\n  c",
            [
                ["cases n with\n  | z => a\n  | s =>\n    exact fun x => x", "c"],
                ["a"],
                ["exact fun x => x"],
            ],
        ),
    ],
)
def test_a_proof_is_cut_into_its_steps(text, blocks):
    found = Structure(tokens_of(text)).blocks
    assert [[text[slice(*step)] for step in block.steps] for block in found] == blocks


@pytest.mark.parametrize("seed", range(20))
def test_any_text_is_read_without_losing_a_token(seed):
    words, chance = [*FILE.split(" "), "sorry", "·", ";", "(", "\n"], random.Random(seed)
    for _ in range(30):
        text = " ".join(chance.choices(words, k=chance.randrange(40)))
        tokens = tokens_of(text)
        parts = [*header_lines(tokens), *(command.tokens for command in commands_of(text))]
        assert [token for part in parts for token in part] == tokens
        for block in Structure(tokens).blocks:
            assert all(block.owner.holds(step) for step in block.steps)
