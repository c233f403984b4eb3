"""Tactics on real Lean, and what it takes to stop them."""

import asyncio

import psutil
import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier
from support import Scripted, context, first_state, node_at, rooted, search

SOURCE = """\
axiom cheat : False
def deep : Nat → Nat | 0 => 0 | n + 1 => deep n + deep (n / 2 - n) + 1
theorem t (a b : Nat) : a + b = b + a ∧ a ≤ a := by sorry
"""


async def test_a_step_on_the_file_s_own_axiom_is_refused_at_once(verifier):
    state, _ = await first_state(verifier, SOURCE)
    (step,) = await verifier.run(state, ["exact cheat.elim"], RunOptions())
    assert (step.outcome, step.axiom) == (Outcome.ERROR, "cheat")


async def test_each_error_shows_the_goal_as_its_tactic_saw_it(verifier):
    state, goal = await first_state(verifier, SOURCE)
    tactics = ["left", "contradiction", "refine ⟨?_, ?_⟩; contradiction"]
    steps = await verifier.run(state, tactics, RunOptions(errors=True))
    assert [step.error.endswith(goal) for step in steps] == [True, True, False]
    assert steps[2].error.endswith("⊢ a + b = b + a")


async def test_heartbeats_limit_a_tactic_even_where_the_file_lifts_them(verifier):
    state, _ = await first_state(verifier, "set_option maxHeartbeats 0\n" + SOURCE)
    (step,) = await verifier.run(state, ["grind"], RunOptions(effort=0.00002, errors=True))
    assert (step.outcome, "heartbeats" in step.error) == (Outcome.TIMEOUT, True)


async def test_a_gap_is_replayed_with_a_whole_proof_s_limit(environment):
    settings = Settings(workers=1, worker_states=1, tactic_heartbeats=300)
    verifier = LeanVerifier(settings, Environments(environment))
    try:
        state, _ = await first_state(verifier, SOURCE)
        proof = "by\n" + "  have : a + b ≤ b + a + 1 := by omega\n" * 30 + "  sorry"
        assert (await questions.probe(verifier, state, proof, 1)).errors
        assert not (await questions.probe(verifier, state, proof, questions.WHOLE_PROOF)).errors
        await verifier.run(state, ["constructor", "revert a", "revert b"], RunOptions())
        gap = questions.gap_state(state, proof, 0)
        assert await questions.outline(verifier, gap)
    finally:
        await verifier.close()


async def test_a_state_is_replayed_after_the_cache_dropped_it(environment):
    verifier = LeanVerifier(Settings(workers=1, worker_states=1), Environments(environment))
    try:
        state, _ = await first_state(verifier, SOURCE)
        await verifier.run(state, ["constructor", "skip", "revert a", "revert b"], RunOptions())
        (step,) = await verifier.run(state.after("constructor", 1), ["skip"], RunOptions())
        assert step.goals[0].endswith("⊢ a ≤ a")
    finally:
        await verifier.close()


async def test_a_state_is_replayed_after_other_files_pushed_its_own_out(environment):
    verifier = LeanVerifier(Settings(workers=1), Environments(environment))
    try:
        state, _ = await first_state(verifier, SOURCE)
        await verifier.run(state, ["constructor"], RunOptions())
        for number in range(40):
            await first_state(verifier, f"example : {number} = {number} := sorry")
        (step,) = await verifier.run(state.after("constructor", 1), ["omega"], RunOptions())
        assert step.outcome is Outcome.CLOSED
    finally:
        await verifier.close()


@pytest.fixture(scope="module")
async def strict(environment):
    verifier = LeanVerifier(
        Settings(workers=1, tactic_seconds=1, worker_memory_mb=400), Environments(environment)
    )
    yield verifier
    await verifier.close()


# No limit inside Lean stops these: they panic, abort, ignore cancellation or eat memory.
UNSTOPPABLE = [
    "have : 3 <<< 5000000000 = 1 := by simp",
    "have : 3 <<< 5000000000 = 1 := by decide",
    "have : 3 ^ 5000000000 = 1 := by omega",
    "have : deep 1000000000 = 1 := by native_decide",
    "sleep 600000; fail",
    "have : (List.range 100000).all (fun i => (List.range 100000).all (· + i < 10 ^ 9)) "
    ":= by native_decide",
    "have : 10 ^ 10 ^ 8 = 1 := by omega",
    "have : ((9 ^ 250) ^ 250) ^ 250 ^ 1 * 7 ^ 7 ^ 7 = ((((7 ^ 256) ^ 256) ^ 256) ^ 256) := by simp",
    "have : 1 <<< 4000000000 + 1 <<< 4000000001 = 0 := by decide",
    "set_option maxRecDepth 100000000 in have : ∀ n < 100000000, n = n + 1 - 1 := by decide",
    "set_option maxRecDepth 100000000 in repeat have := a",
]


@pytest.mark.parametrize("tactic", UNSTOPPABLE, ids=range(len(UNSTOPPABLE)))
async def test_a_search_survives(strict, tactic):
    graph, root = await rooted(strict, SOURCE)
    guarded = f"guard_target = (a ≤ a); {tactic}"  # it strikes below the root, once a step is made
    policy = Scripted(
        guarded, "refine ⟨?_, ?_⟩", "exact Nat.add_comm a b", "exact Nat.le_refl a", step=0.1
    )
    assert await search(context(strict, policy, graph), root, 120)
    assert not node_at(graph, "a b : Nat\n⊢ a ≤ a").edges[guarded].worked


@pytest.mark.parametrize(
    ("tactic", "outcome", "cause"),
    [
        (UNSTOPPABLE[0], Outcome.CRASH, "stopped"),
        (UNSTOPPABLE[4], Outcome.TIMEOUT, "tactic_seconds"),
    ],
)
async def test_only_the_culprit_of_a_batch_fails(strict, tactic, outcome, cause):
    state, _ = await first_state(strict, SOURCE)
    steps = await strict.run(state, ["skip", tactic, "omega"], RunOptions())
    assert [step.outcome for step in steps] == [Outcome.OPEN, outcome, Outcome.CLOSED]
    assert cause in steps[1].error


async def test_memory_is_capped_from_outside(environment):
    verifier = LeanVerifier(Settings(workers=1, worker_memory_mb=300), Environments(environment))
    try:
        state, _ = await first_state(verifier, SOURCE)
        hog = "have : (List.range 100000000).length = 0 := by native_decide"
        (step,) = await verifier.run(state, [hog], RunOptions())
        assert (step.outcome, "worker_memory_mb" in step.error) == (Outcome.CRASH, True)
    finally:
        await verifier.close()


async def test_a_search_survives_kill_9_of_its_worker(environment):
    others = set(psutil.Process().children(recursive=True))
    verifier = LeanVerifier(Settings(workers=1), Environments(environment))
    try:
        graph, root = await rooted(verifier, SOURCE)
        slow = "guard_target = (a ≤ a); sleep 1500; omega"
        policy = Scripted("refine ⟨?_, ?_⟩", slow, "exact Nat.add_comm a b")
        searching = asyncio.create_task(search(context(verifier, policy, graph), root, 120))
        while not ((node := node_at(graph, "a b : Nat\n⊢ a ≤ a")) and slow in node.running):
            assert not searching.done()
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        victims = [
            p
            for p in set(psutil.Process().children(recursive=True)) - others
            if p.name() == "worker"
        ]
        assert victims
        for victim in victims:
            victim.kill()
        assert await searching
        assert slow in root.proof.text
    finally:
        await verifier.close()
