"""Workers leave out earlier proofs and share one lemma index. Neither may change an answer."""

import asyncio
import json
from dataclasses import replace

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source
from support import first_state, verifier_with

HOLE = "theorem last (a : Nat) : a + 0 = a := by sorry\n"


async def outcome(verifier, text, tactic):
    state, _ = await first_state(verifier, text)
    (step,) = await verifier.run(state, [tactic], RunOptions(by_user=True))
    return step.outcome


async def test_a_worker_leaves_out_an_earlier_proof(verifier):
    look = """run_tac do
  let some (.thmInfo early) := (← Lean.getEnv).find? `early | failure
  guard (early.value.getUsedConstants.contains ``lcProof)"""
    text = f"import Lean\ntheorem early (a : Nat) : a ≤ a + 1 := by omega\n{HOLE}"
    assert await outcome(verifier, text, look) is Outcome.OPEN


@pytest.mark.parametrize(
    ("early", "message"),
    [
        ("theorem early (a : Nat) : a < a := by omega", "omega could not"),
        ("example : 1 = 2 := by decide", "decide"),
        ('theorem early : 1 = 1 := by\n  trace "from inside"\n  rfl', "from inside"),
        ("theorem early (p : Prop) : p ∨ ¬p := by grind\n#print axioms early", "Classical.choice"),
    ],
)
async def test_the_messages_of_such_a_proof_are_reported_each_time(verifier, early, message):
    for number in range(2):
        opened = await verifier.open(Source(f"{early}\n{HOLE}-- {number}"))
        assert any(message in found.message for found in opened.diagnostics)
        assert not any("lcProof" in found.message for found in opened.diagnostics)


async def test_a_proof_that_rests_on_a_broken_one_is_not_valid(verifier):
    source = Source("theorem broken : 1 = 2 := by omega\ntheorem last : 2 = 1 := by sorry")
    assert not (await verifier.verify(source, "exact broken.symm")).valid


@pytest.mark.parametrize(
    ("early", "tactic"),
    [
        ("@[simp] theorem f_eq (a : Nat) : f a = a + 0 := rfl", "dsimp"),
        ("@[simp] theorem f_eq (a : Nat) : f a = a := by simp [f]", "simp"),
        ("theorem t : True := trivial\nwhere own (a : Nat) : f a = a := rfl", "exact t.own a"),
    ],
)
async def test_a_later_goal_sees_what_an_earlier_theorem_gives(verifier, early, tactic):
    text = f"def f (a : Nat) := a + 0\n{early}\ntheorem last (a : Nat) : f a = a := by sorry"
    assert await outcome(verifier, text, tactic) is Outcome.CLOSED


async def test_an_index_is_built_once_and_serves_the_next_service(environment, tmp_path):
    own, built = replace(environment, indexes=(tmp_path,)), []
    for _ in range(2):
        async with verifier_with(own) as verifier:
            await verifier.index("")
            state, _ = await first_state(verifier, "example (a b : Nat) : a * b = b * a := sorry")
            assert "Nat.mul_comm" in (await questions.premises(verifier, state)).model_dump_json()
        built.append(list(tmp_path.glob("*.index")))
    assert built[0] == built[1] and len(built[0]) == 1


async def test_files_that_share_modules_index_each_once(environment, tmp_path):
    headers = [
        "import Std.Data.HashSet.Basic",
        "import Std.Data.HashMap.Basic",
        "import Std.Sat.CNF",
    ]
    async with verifier_with(replace(environment, indexes=(tmp_path,))) as verifier:
        await asyncio.gather(*map(verifier.index, headers))
    listed = [path for file in tmp_path.glob("*.json") for path in json.loads(file.read_bytes())]
    assert len(listed) == len(set(listed))
    assert any(path.endswith("HashSet/Basic.olean") for path in listed)
