"""The plan loop on real Lean, with a loopback server that plays a reasoning model."""

import asyncio
import json

import pytest
from starlette.responses import JSONResponse

from bestfirst.core.contracts.planner import Plan
from bestfirst.core.settings import Settings
from bestfirst.planner.builtin import BuiltinPlanner
from bestfirst.search.graph.proof import Proof
from bestfirst.search.polish.polisher import Polisher
from reasoner import (
    DEFINITIONS,
    GENERAL,
    KEY,
    TOO_HARD,
    TWICE,
    Reasoner,
    Watched,
    fenced,
    planned,
    planner_at,
    work_on,
)
from standin import error, serving
from support import first_state, lean_complaints


def statuses(report):
    return [step.status for step in report.holes[0].plan]


async def test_a_plan_proves_what_plain_search_misses(verifier, environment):
    status, _ = await work_on(verifier, Settings(), [], planner="off", budget={"seconds": 4})
    assert status == "not_proved"
    reasoner = Reasoner(fenced("have idle : ∀ n : Nat, n + 0 = n := by simp", GENERAL))
    status, report = await planned(verifier, reasoner, budget={"seconds": 60})
    assert status == "proved", report.holes
    assert lean_complaints(environment, report.result) == []
    assert [(s.status, s.used) for s in report.holes[0].plan] == [
        ("proven", False),
        ("proven", True),
    ]
    assert "idle" not in report.result
    assert (report.usage.planner_calls, report.usage.planner_tokens) == (1, 100)
    assert "Lean 4." in reasoner.prompts[0]
    assert "Mathlib is not available" in reasoner.prompts[0]
    assert set(reasoner.requests[0].body) == {
        "model",
        "messages",
        "stream",
        "stream_options",
        "max_completion_tokens",
    }


@pytest.mark.parametrize(
    ("step", "status", "told"),
    [
        ("have bad : onto xs 3 = xs", "rejected", "OfNat"),
        ("have bad : onto xs [ = xs", "rejected", "expected"),
        ("have bad : ∀ as, onto as [] = as", "false", "as = [0"),
        (TOO_HARD, "stuck", "The prover was left with"),
    ],
)
async def test_a_setback_leads_to_a_new_plan_and_a_proof(verifier, step, status, told):
    reasoner = Reasoner(fenced(step), fenced(GENERAL))
    outcome, report = await planned(verifier, reasoner)
    assert (outcome, statuses(report)) == ("proved", [status, "proven"])
    assert step in reasoner.prompts[1]
    assert told in reasoner.prompts[1]


async def test_a_stuck_main_goal_is_planned_again_and_no_proven_step_is_searched_twice(verifier):
    first = "have small : ∀ k : Nat, onto [k] [] = [k]"
    reasoner, policy = Reasoner(fenced(first), fenced(first, GENERAL)), Watched()
    async with serving(reasoner), planner_at(reasoner.url) as (settings, planner):
        settings = settings.model_copy(update={"workers": 1})
        status, report = await work_on(verifier, settings, [planner], policy=policy)
    assert (status, statuses(report)) == ("proved", ["proven", "proven"])
    assert "The main goal." in reasoner.prompts[1]
    assert sum(goal.endswith("⊢ ∀ (k : Nat), onto [k] [] = [k]") for goal in policy.goals) == 1


async def test_a_step_that_the_proof_only_clears_away_is_left_out(verifier):
    state, _ = await first_state(verifier, "example (a b : Nat) : a * b = b * a := sorry")
    rest = Proof("simp_all", (Proof("exact Nat.mul_comm a b"),))
    proof = Proof("have idle : ∀ n : Nat, n + 0 = n := ?_", (rest, Proof("simp")))
    assert (await Polisher(verifier, state, proof).polish()).text == "exact Nat.mul_comm a b"


async def test_a_conjecture_that_simp_knows_stays_out_of_the_context(verifier):
    class Guesser(BuiltinPlanner):
        async def plan(self, query):
            return Plan(steps=["have known : ∀ as, onto [] as ++ [] = as", GENERAL])

    status, report = await work_on(verifier, Settings(), [Guesser()])
    assert (status, statuses(report)) == ("proved", ["dropped", "proven"])


async def test_plain_search_goes_on_while_conjectures_are_drawn(verifier):
    class Slow(BuiltinPlanner):
        async def plan(self, query):
            await asyncio.Event().wait()

    source = "example (a b : Nat) : a + b = b + a := by sorry"
    status, _ = await work_on(verifier, Settings(), [Slow()], source)
    assert status == "proved"


async def test_a_search_that_only_waited_is_not_handed_to_the_planner(verifier):
    back = asyncio.ensure_future(asyncio.sleep(6))

    class Late(Watched):
        async def propose(self, query):
            await asyncio.shield(back)
            return await super().propose(query)

    reasoner, source = Reasoner(), "example (a b : Nat) : a + b = b + a := by sorry"
    status, _ = await planned(verifier, reasoner, source=source, policy=Late(), planner="auto")
    assert (status, reasoner.requests) == ("proved", [])


async def test_a_429_and_an_empty_reply_lose_nothing(verifier):
    busy = error(429, "Slow down", **{"retry-after-ms": "10"})
    status, report = await planned(verifier, Reasoner(busy, busy, "", fenced(GENERAL)))
    assert (status, report.warnings, report.usage.planner_calls) == ("proved", [], 2)


async def test_a_planner_that_dies_leaves_the_proven_steps(verifier, environment, caplog):
    caplog.set_level("DEBUG")
    step = "have small : ∀ k : Nat, onto [k] [] = [k]"
    reasoner = Reasoner(fenced(step), error(401, f"Incorrect API key: {KEY}"))
    budget = {"seconds": 5, "step_seconds": 1.5}
    status, report = await planned(verifier, reasoner, budget=budget)
    assert (status, statuses(report)) == ("not_proved", ["proven"])
    assert "went on without the planner" in report.warnings[0]
    assert KEY not in report.model_dump_json() + caplog.text
    partial = report.holes[0].partial_proof
    assert partial.startswith(step)
    block = partial.replace("\n", "\n  ")
    (complaint,) = lean_complaints(environment, TWICE.replace(" sorry", f"\n  {block}"))
    assert "sorry" in complaint


async def test_the_search_goes_on_when_the_planner_is_down(verifier):
    async with serving(Reasoner()) as gone:
        pass
    source = DEFINITIONS + "theorem t (xs ys) : ys.length ≤ (onto xs ys).length := by sorry"
    async with planner_at(gone.url, planner_retries=0) as (settings, planner):
        status, report = await work_on(verifier, settings, [planner], source)
    assert status == "proved"
    assert "went on without the planner" in report.warnings[0]


async def test_tokens_are_capped_and_an_empty_account_is_not_retried(verifier):
    short = {"seconds": 3, "step_seconds": 0.2}
    reasoner = Reasoner(*[fenced("have bad : 1 = 2")] * 5)
    _, report = await planned(verifier, reasoner, {"planner_job_tokens": 150}, budget=short)
    assert len(reasoner.requests) == 2
    assert "planner_job_tokens" in report.warnings[0]
    reasoner = Reasoner(JSONResponse({"error": {"code": "insufficient_quota"}}, 429))
    await planned(verifier, reasoner, budget=short)
    assert len(reasoner.requests) == 1


async def test_azure_and_an_operators_prompt(verifier, tmp_path):
    (tmp_path / "plan.txt").write_bytes("\ufeffProve:\r\n$goal".encode())
    reasoner = Reasoner(json.dumps({"plan": [GENERAL]}))
    settings = {"planner_azure_version": "2026-01-01", "planner_prompts": tmp_path}
    status, _ = await planned(verifier, reasoner, settings)
    (request,) = reasoner.requests
    assert status == "proved"
    assert request.url.path == "/openai/deployments/thinker/chat/completions"
    assert (request.url.query, request.headers["api-key"]) == ("api-version=2026-01-01", KEY)
    assert reasoner.prompts[0].startswith("Prove:\nxs : List Nat")


@pytest.mark.parametrize(
    ("ending", "proof"),
    [
        (":= by\n  intro k\n  exact Eq.refl [k]", "intro k\nexact Eq.refl [k]"),
        (":= fun k => Eq.refl [k]", "exact fun k => Eq.refl [k]"),
        (":= by sorry", None),
        (":= by exact nothing", None),
    ],
)
async def test_a_steps_own_proof_is_tried_first(verifier, ending, proof):
    plan = [f"have one : ∀ k : Nat, onto [k] [] = [k] {ending}", GENERAL]
    status, report = await work_on(verifier, Settings(), [], plan=plan)
    found = report.holes[0].plan[0].proof
    assert (status, statuses(report)) == ("proved", ["proven", "proven"])
    assert found == proof or (proof is None and found not in ending)


def test_a_users_plan_may_have_binders_and_assignments(server, environment):
    plan = [
        "have named : (let ys := [1]; onto ys [] = ys) := by decide",
        "have general (as bs : List Nat) : onto (onto as bs) [] = onto bs as",
    ]
    job = server.prove(TWICE, planner="off", plan=plan)
    assert job["status"] == "proved"
    assert [step["status"] for step in job["holes"][0]["plan"]] == ["proven", "proven"]
    assert job["holes"][0]["plan"][0]["statement"].endswith("onto ys [] = ys)")
    assert lean_complaints(environment, job["result"]) == []
