"""The final check."""

import pytest

from bestfirst.core.contracts.verifier import Source
from support import cases, name_of


@pytest.mark.parametrize("case", cases("verify", "holes", having="valid"), ids=name_of)
def test_case(api, case):
    reply = api.post("/verify", json={"source": case["source"], "proof": case["proof"]}).json()
    assert reply["valid"] == case["valid"], case["why"]
    assert bool(reply["reason"]) != case["valid"]


TYPES = """\
mutual
  inductive Tree (α : Type u) | node (a : α) (below : Forest α)
  inductive Forest (α : Type u) | nil | cons (t : Tree α) (rest : Forest α)
end
inductive Rose | node (below : List Rose) deriving Repr
structure Point where (x y : Nat) deriving DecidableEq
def size : Rose → Nat | .node below => 1 + (below.map size).sum
partial def spin (n : Nat) : Nat := spin n
theorem t : "é" ≠ "" ∧ 10 ^ 30 > 0 ∧ (Point.mk 1 2).x = 1 := by decide
"""


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (TYPES, None),
        ("axiom spare : False\nexample : 1 = 1 := rfl", None),
        ("theorem t : 1 = 1 := rfl\nexample : 1 = 2 := by admit", "uses `sorry`"),
        ("theorem t : 1 = 1 := rfl\n#exit\ntheorem u : 1 = 2 := rfl", "#exit"),
        ("theorem t : 1 = 1", "no proof"),
        ("set_option debug.skipKernelTC true\ntheorem t : 1 = 2 := by decide +kernel", "kernel"),
        ("-- nothing", "declares nothing"),
    ],
)
async def test_a_whole_file(verifier, source, reason):
    found = await verifier.verify(Source(source), None)
    assert found.valid == (reason is None), found.reason
    assert (reason or "") in (found.reason or "")


@pytest.mark.parametrize(
    ("source", "proof"),
    [
        ("theorem t : 1 = 1 := by sorry", "rfl\ntheorem extra : 2 = 2 := rfl"),
        ("def n : Nat := sorry", "exact 3"),
        ("theorem a : 1 = 1 := sorry\ntheorem b : 1 = 1 := sorry", "rfl"),
        ("theorem t : 1 = 1 := by sorry", ""),
    ],
)
async def test_a_proof_fills_one_proof_hole_and_nothing_more(verifier, source, proof):
    assert not (await verifier.verify(Source(source), proof)).valid


async def test_a_proof_cannot_change_the_data_around_it(verifier):
    source = Source("def P : Prop := (⟨False, sorry⟩ : { p : Prop // 1 = 1 }).1")
    proof = "rfl⟩ : { p : Prop // 1 = 1 }).1 ∨ (⟨True, by rfl"
    found = await verifier.verify(source, proof)
    assert "no longer what was submitted" in found.reason


async def test_one_rejected_proof_does_not_cost_the_others(verifier):
    text = "theorem a : 1 = 1 := by sorry\ntheorem b : 2 = 3 := by sorry\ntheorem c : 4 = 4"
    checked = await verifier.check(Source(text), {0: "rfl", 1: "skip\nrfl", 2: "rfl"})
    assert [bool(checked.verdicts[index].rejected) for index in range(3)] == [False, True, False]
    assert checked.text == text.replace("sorry", "rfl", 1) + " := by rfl"
