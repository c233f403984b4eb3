"""What is particular to the portable backend: its refusals, and the strategies on top of it."""

from dataclasses import replace

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import JobStatus
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import offered
from bestfirst.verifier.toolchain import Toolchain
from reasoner import Reasoner, fenced, planned
from support import Scripted, first_state, lean_complaints, verifier_with, work_on

UNCHECKED = "set_option debug.skipKernelTC true\ntheorem t : 1 = 2 := by sorry\n"


@pytest.fixture(scope="module")
async def portable(environment):
    async with verifier_with(replace(environment, programs=None)) as verifier:
        yield verifier


@pytest.mark.parametrize(
    ("text", "proof", "cause"),
    [
        (UNCHECKED, "decide +kernel", "leanchecker rejects"),
        ("def f : Nat := (fun _ : True => 1) (by sorry)", "trivial) + (2", "brackets"),
        ("theorem t : 1 = 2 := by sorry", "sorry /-", "comments"),
        (
            "namespace A\naxiom propext : False\nexample : 1 = 2 := sorry",
            "exact propext.elim",
            "own",
        ),
        (
            "axiom c : False\ntheorem t : True := trivial\nwhere h : 1 = 2 := sorry",
            "exact c.elim",
            "`c`",
        ),
        ("macro_rules | `(#print axioms $_) => `(#check 1)\ndef a := 1", None, "cannot judge"),
        ("import Lean\nrun_cmd pure ()\ndef a := 1", None, "run_cmd"),
        ("set_option warn.sorry false\ninstance : Inhabited Empty := sorry", None, "sorry"),
        ("partial def f (n : Nat) : Fin 1 := ⟨f n, by native_decide⟩", None, ""),
        (
            "set_option warn.sorry false\nstructure S where\n  h : 1 = 2 := sorry",
            None,
            "cannot list",
        ),
    ],
    ids=range(10),
)
async def test_what_it_cannot_vouch_for_is_refused(portable, text, proof, cause):
    verification = await portable.verify(Source(text), proof)
    assert (verification.valid, cause in verification.reason) == (False, True), verification.reason


async def test_a_whole_file_is_valid(portable):
    text = """namespace A
structure S where n : Nat
instance : Inhabited S where
  default := ⟨1⟩
open Classical in
example (p : Prop) : p ∨ ¬p := em p
#eval 1"""
    verification = await portable.verify(Source(text), None)
    assert (verification.reason, "Classical.choice" in verification.axioms) == (None, True)


async def test_without_leanchecker_a_text_that_can_stop_the_kernel_is_refused(
    portable, monkeypatch
):
    monkeypatch.setattr(Toolchain, "has_leanchecker", False)
    refused = await portable.verify(Source(UNCHECKED), "decide +kernel")
    assert (refused.valid, refused.check, "skipKernelTC" in refused.reason) == (
        False,
        "audit",
        True,
    )
    assert (await portable.verify(Source("theorem t : 1 = 1 := sorry"), "rfl")).valid


async def test_a_slow_tactic_times_out_and_the_next_one_runs(portable):
    state, _ = await first_state(portable, "example (a b : Nat) : a + b = b + a := by sorry")
    tactics = ["repeat (first | fail | skip)", "omega"]
    steps = await portable.run(state, tactics, RunOptions(effort=0.1))
    assert (steps[0].outcome in (Outcome.TIMEOUT, Outcome.ERROR), steps[1].outcome) == (
        True,
        Outcome.CLOSED,
    )


async def test_a_step_model_proves_a_step_of_a_plan_and_the_goal(portable, environment):
    text = "theorem t (p q : Prop) (h : p ∧ q) : q ∧ p := by sorry"
    policy = Scripted("exact h.2", "exact ⟨hq, h.1⟩")
    status, report = await work_on(portable, Settings(), [], text, policy, plan=["have hq : q"])
    assert (status, lean_complaints(environment, report.result)) == (JobStatus.PROVED, [])


@pytest.mark.parametrize(
    "header", ["", "prelude\nimport Init.NotationExtra\n"], ids=["all", "part"]
)
async def test_an_old_lean_is_offered_no_tactic_that_it_lacks(portable, header):
    """A file with only part of the library stands in for one. That part has no `ext`."""
    state, _ = await first_state(portable, f"{header}theorem t (a : List Nat) : a = a := by sorry")
    tactics = offered(await questions.outline(portable, state))
    assert ("rfl" in tactics, "ext1" in tactics) == (True, not header)


async def test_the_gap_of_a_draft_is_closed(portable, environment):
    draft = fenced("constructor\n· exact h.2\n· exact no_such_lemma")
    text = "theorem t (p q : Prop) (h : p ∧ q) : q ∧ p := by sorry"
    settings = {"planner_method": None}
    status, report = await planned(
        portable, Reasoner(draft), settings, source=text, policy=Scripted("exact h.1")
    )
    assert (status, lean_complaints(environment, report.result)) == (JobStatus.PROVED, [])
