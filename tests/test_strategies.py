"""What every strategy promises, and how a job spends its time."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from pkgutil import resolve_name

import pytest

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State, Step
from bestfirst.core.settings import Settings
from bestfirst.planner.builtin import BuiltinPlanner
from bestfirst.search.graph import invariants
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.schedule import STAGES, TimeBudget
from bestfirst.search.strategies.refute import Refute
from bestfirst.search.strategies.strategy import Portfolio
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from support import ENDLESS, ROOT, Scripted, context, rooted, search, work_on

NAMES = sorted({stage.strategy for stage in STAGES} | {"best_first.BestFirst", "refute.Refute"})


async def below(verifier, text, tactic):
    """The context, and the goals that the tactic leaves."""
    graph, root = await rooted(verifier, text)
    (step,) = await verifier.run(root.state, [tactic], RunOptions())
    edge = graph.record(root, Candidate(tactic, 0, "test"), step)
    shared = context(verifier, BuiltinPolicy(), graph, planner="auto", passes=None, agents=2)
    return replace(shared, planners=[BuiltinPlanner()]), edge.children


@pytest.mark.parametrize("name", NAMES)
async def test_a_strategy_returns_from_a_goal_that_it_cannot_settle(verifier, name):
    shared, (node,) = await below(
        verifier, ENDLESS, "cases n with | zero => exists 0 | succ n => ?_"
    )
    strategy = shared.use(resolve_name(f"bestfirst.search.strategies.{name}"))
    for _ in range(2):  # a later call goes on
        assert not await asyncio.wait_for(strategy.solve(node, TimeBudget.of(0.5)), 60)
    assert not node.running


async def test_strategies_work_on_any_node(verifier):
    text = "example (a b : Nat) : a + b = b + a ∧ a - b + b = a := by sorry"
    shared, (true, false) = await below(verifier, text, "constructor")
    assert await shared.use(Portfolio).solve(true, TimeBudget.of(60)) and true.proved
    assert await shared.use(Refute).solve(false, TimeBudget.of(10)) and false.counterexample


async def test_the_manuals_strategy_works(verifier):
    manual = (ROOT / "docs/architecture.md").read_text().partition("### Adding a strategy")[2]
    names = dict.fromkeys(["Context", "Node", "TimeBudget"], object)
    names |= {"asyncio": asyncio, "suppress": suppress, "Candidate": Candidate}
    names["RunOptions"] = RunOptions
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    graph, root = await rooted(verifier, "example : 2 ^ 70 % 7 = 2 := by sorry")
    assert (
        await context(verifier, Scripted(), graph)
        .use(names["OneShot"])
        .solve(root, TimeBudget.of(60))
    )


def test_the_invariants_notice_a_broken_graph():
    graph = Graph()
    root = graph.node("root", State(Source(""), 0))
    graph.record(root, Candidate("rfl", 0, "test"), Step(Outcome.CLOSED, "rfl"))
    root.size += 1
    with pytest.raises(AssertionError):
        invariants.check(graph)


async def test_an_idle_agent_takes_the_tactics_behind_a_slow_one(verifier):
    graph, root = await rooted(verifier, "example : 1 = 1 := by sorry")
    policy = Scripted("sleep 2900; fail", "rfl", step=0.01)
    policy.profile = policy.profile.model_copy(update={"samples": False})
    assert await search(context(verifier, policy, graph, agents=2, passes=2), root)
    assert "sleep 2900; fail" not in root.edges


async def test_every_hole_gets_its_cheap_tactics_before_any_gets_a_deep_search(verifier):
    easy = "".join(f"theorem t{n} (a : Nat) : a + {n} = {n} + a := by sorry\n" for n in range(12))
    policy = Scripted("omega", "have : 1 + 1 = 2 := rfl", step=0.2)
    fields = {"planner": "off", "budget": {"seconds": 4}}
    _, report = await work_on(verifier, Settings(workers=1), (), ENDLESS + easy, policy, **fields)
    assert [hole.status for hole in report.holes] == ["not_proved", *["proved"] * 12]
    depths = [query.goal.count("+ 1") for query in policy.queries]
    last_easy = max(at for at, query in enumerate(policy.queries) if "collatz" not in query.goal)
    assert max(depths[:last_easy]) < max(depths)


def test_a_job_tells_where_its_time_went(server):
    job = server.prove("example (a b : Nat) (h : a < b) : a + 1 ≤ b + 41 := by sorry")
    assert {"file", "outlines", "tactics", "check"} <= job["usage"]["lean_seconds"].keys()
    (root, *_) = server.http.get(f"/jobs/{job['id']}/tree").json()["nodes"]
    (used,) = [tried for tried in root["tried"] if tried["in_proof"]]
    assert used["rule"] == "omega"
    assert 0 < used["seconds"] < job["usage"]["seconds"]
