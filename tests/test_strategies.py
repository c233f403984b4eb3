"""What every strategy promises, and how a job spends its time."""

import asyncio
import math
import re

import pytest

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State, Step
from bestfirst.core.runtime import meter
from bestfirst.core.settings import Settings
from bestfirst.planner.builtin import BuiltinPlanner
from bestfirst.search.cores import Cores
from bestfirst.search.graph import invariants
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.scheduler import Exit, Strategy, run_strategies
from bestfirst.search.shares import Share, now
from bestfirst.search.strategies import Strategies
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from support import ENDLESS, ROOT, Scripted, context, rooted, search, work_on


async def below(verifier, text, tactic):
    """The context, and the goals that the tactic leaves."""
    graph, root = await rooted(verifier, text)
    (step,) = await verifier.run(root.state, [tactic], RunOptions())
    edge = graph.record(root, Candidate(tactic, 0, "test"), step)
    given = {"planner": "always", "passes": None, "agents": 2}
    return context(verifier, BuiltinPolicy(), graph, [BuiltinPlanner()], **given), edge.children


def table_of(shared):
    """Only a model's tools need the hole, and a way to solve another."""
    return Strategies(shared, None, None).table()


async def test_each_exit_of_the_scheduler(verifier):
    text = ENDLESS.replace("∃ k,", "n + 1 = 1 + n ∧ n - 1 + 1 = n ∧ ∃ k,")
    shared, goals = await below(verifier, text, "refine ⟨?_, ?_, ?_⟩")
    exits = [
        await run_strategies(table_of(shared), goal, now() + seconds)
        for goal, seconds in zip(goals, (60, 60, 1), strict=True)
    ]
    assert exits == [Exit.PROVED, Exit.REFUTED, Exit.OUT_OF_TIME]
    assert not any(node.running for node in shared.graph.nodes.values())
    table = table_of(context(verifier, Scripted("fail"), shared.graph))
    assert await run_strategies(table, goals[2], math.inf) is Exit.EXHAUSTED


def working(cores, order, name, seconds=1.0):
    """A strategy that only takes turns, each of which counts as so many seconds of Lean work."""

    async def work(_, allowance):
        async with allowance.next(60).limit():
            while True:
                async with cores.turn():
                    order.append(name)
                    await asyncio.sleep(0)
                    meter.record("tactics", seconds)

    return work


async def test_the_next_core_goes_to_the_least_work_for_its_weight_over_all_holes():
    cores, order, graph = Cores(1), [], Graph()
    holes = {
        "a": [Strategy(working(cores, order, "heavy"), Share(3))],
        "b": [
            Strategy(working(cores, order, "light"), Share(1)),
            Strategy(working(cores, order, "slow", seconds=5), Share(1)),
        ],
    }
    await asyncio.gather(
        *(run_strategies(table, graph.node(goal, None), math.inf) for goal, table in holes.items())
    )
    counts = [order[:63].count(name) for name in ("heavy", "light", "slow")]
    assert counts == pytest.approx([45, 15, 3], abs=1)


async def test_the_budget_only_ends_the_work():
    async def order_under(seconds):
        cores, order = Cores(1), []
        first = Strategy(working(cores, order, "first"), Share(1))
        second = Strategy(working(cores, order, "second"), Share(1), first, lead=10)
        await run_strategies([first, second], Graph().node("goal", None), now() + seconds)
        return order

    order = await order_under(60)
    assert order == await order_under(6000)
    assert 10 <= order.index("second") <= 15


async def test_the_manuals_strategy_works(verifier):
    manual = (ROOT / "docs/architecture.md").read_text().partition("### Adding a strategy")[2]
    names = dict.fromkeys(["HoleContext", "Node", "Allowance"], object)
    names |= {"Candidate": Candidate, "RunOptions": RunOptions}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    graph, root = await rooted(verifier, "example : 2 ^ 70 % 7 = 2 := by sorry")
    strategy = Strategy(names["OneShot"](context(verifier, Scripted(), graph)).solve, Share(1))
    assert await run_strategies([strategy], root, math.inf) is Exit.PROVED


async def test_a_slow_tactic_does_not_take_the_whole_budget(verifier):
    graph, root = await rooted(verifier, "example : 1 = 1 := by sorry")
    slow = "repeat sleep 100"
    assert await search(context(verifier, Scripted(slow, "rfl"), graph), root, 8)
    assert root.edges[slow].outcome is Outcome.TIMEOUT


def test_the_invariants_notice_a_broken_graph():
    graph = Graph()
    root = graph.node("root", State(Source(""), 0))
    graph.record(root, Candidate("rfl", 0, "test"), Step(Outcome.CLOSED, "rfl"))
    root.size += 1
    with pytest.raises(AssertionError):
        invariants.check(graph)


async def test_an_idle_agent_takes_the_tactics_behind_a_slow_one(verifier):
    graph, root = await rooted(verifier, "example : 1 = 1 := by sorry")
    policy = Scripted("sleep 1400; fail", "rfl", step=0.01)
    assert await search(context(verifier, policy, graph, agents=2, passes=2), root)
    assert "sleep 1400; fail" not in root.edges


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
    assert (job["holes"][0]["found_by"], job["usage"]["bottleneck"]) == (["builtin"], None)
    assert 'bestfirst_proofs_total{source="builtin"}' in server.http.get("/metrics").text
    (root, *_) = server.http.get(f"/jobs/{job['id']}/tree").json()["nodes"]
    (used,) = [tried for tried in root["tried"] if tried["in_proof"]]
    assert used["rule"] == "omega"
    assert 0 < used["seconds"] < job["usage"]["seconds"]
