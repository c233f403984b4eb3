"""The graph and the frontier on their own, then whole searches on real Lean."""

import itertools
import math
import random

import pytest

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.verifier import Outcome, Source, State, Step
from bestfirst.search.graph.frontier import Frontier
from bestfirst.search.graph.nodes import Graph
from bestfirst.search.graph.proof import Proof
from bestfirst.search.polish.polisher import Polisher, closes
from support import Scripted, as_model, context, rooted, search

START = State(Source(""), 0)


def link(graph, goal, tactic, *children):
    step = Step(Outcome.OPEN if children else Outcome.CLOSED, tactic, children)
    return graph.record(graph.node(goal, START), Candidate(tactic, -1, "test"), step)


def pop(frontier):
    task = frontier.pop()
    return task and task.visit


def steps(proof):
    return 1 + sum(steps(part) for part in proof.parts)


@pytest.mark.parametrize("seed", range(50))
def test_the_graph_finds_the_shortest_proof_in_any_order_and_through_cycles(seed):
    chance = random.Random(seed)
    goals = list("abcdefgh")
    edges = [
        (chance.choice(goals), f"t{at}", chance.choices(goals, k=chance.choice([0, 1, 1, 2, 2])))
        for at in range(16)
    ]
    graph = Graph()
    for goal, tactic, children in edges:
        link(graph, goal, tactic, *children)
    least = dict.fromkeys(goals, math.inf)
    for _, (goal, _, children) in itertools.product(goals, edges):
        least[goal] = min(least[goal], 1 + sum(least[child] for child in children))
    for goal, node in graph.nodes.items():
        assert (steps(node.proof) if node.proved else math.inf) == least[goal]


@pytest.mark.parametrize(("alpha", "expected"), [(0, "shallow"), (2, "deep")])
def test_alpha_decides_between_a_shallow_and_a_deep_goal(alpha, expected):
    graph = Graph()
    frontier = Frontier(graph, graph.node("root", START), alpha)
    root = pop(frontier)
    frontier.follow(root, link(graph, "root", "a", "middle"), -1)
    frontier.follow(root, link(graph, "root", "b", "shallow"), -1.5)
    frontier.follow(pop(frontier), link(graph, "middle", "c", "deep"), -1)
    assert pop(frontier).node.goal == expected


def test_goals_are_taken_in_turn_and_work_below_a_proved_goal_is_dropped():
    graph = Graph()
    frontier = Frontier(graph, graph.node("root", START), 0)
    frontier.follow(pop(frontier), link(graph, "root", "split", "first", "second"), -1)
    first = pop(frontier)
    assert (first.node.goal, pop(frontier)) == ("first", None)
    frontier.follow(first, link(graph, "first", "detour", "aside"), 0)
    link(graph, "first", "done")
    second = pop(frontier)
    assert (second.node.goal, pop(frontier)) == ("second", None)
    frontier.follow(second, link(graph, "second", "back", "aside"), 0)
    assert pop(frontier).node.goal == "aside"


def test_proof_text():
    step = Proof("intro h", (Proof("omega"),))
    cases = Proof("cases n with\n| zero => ?_\n| succ n => ?_", (Proof("rfl"), step))
    assert cases.text == "cases n with\n| zero => rfl\n| succ n =>\n  intro h\n  omega"
    assert (
        Proof("constructor", (step, Proof("rfl"))).text == "constructor\n· intro h\n  omega\n· rfl"
    )
    assert Proof("cases b", (Proof("rfl"), Proof("rfl"))).text == "cases b <;> rfl"


async def test_equal_goals_are_expanded_once(verifier):
    graph, root = await rooted(verifier, "example (p) (h : p) : (p ∧ p) ∧ (p ∧ p) := sorry")
    policy = Scripted("exact h", "constructor")
    assert await search(context(verifier, policy, graph), root, 60)
    assert len(policy.queries) == 3
    assert await closes(verifier, root.state, root.proof.text)


async def test_goals_that_share_a_witness_are_proved_together(verifier):
    graph, root = await rooted(verifier, "example : (∃ n, n = 3) ∧ True := sorry")
    policy = Scripted("rfl", "apply And.intro", "apply Exists.intro", "exact True.intro")
    assert await search(context(verifier, policy, graph), root, 60)
    assert await closes(verifier, root.state, root.proof.text)


@pytest.mark.parametrize(("source", "tactics"), [(as_model, 4), (lambda rules: rules, 8)])
async def test_k_and_n_bound_the_search(verifier, source, tactics):
    """The rules pool the passes of their two agents, and so go twice as deep."""
    graph, root = await rooted(verifier, "example : False := sorry")
    policy = source(Scripted("have := True.intro"))
    shared = context(verifier, policy, graph, passes=3, expansions=4, agents=2)
    assert not await search(shared, root, 60)
    assert (shared.usage.passes, shared.usage.expansions, shared.usage.tactics) == (3, 12, tactics)


async def test_a_proof_found_by_the_last_expansion_counts(verifier):
    graph, root = await rooted(verifier, "example (p : Prop) : p → p := sorry")
    policy = Scripted("intro h", "fail", "exact h")
    assert await search(context(verifier, policy, graph, expansions=2), root, 60)


async def test_passes_are_seeded(verifier):
    async def seeds(seed):
        graph, root = await rooted(verifier, "example : False := sorry")
        policy = Scripted("fail")
        await search(context(verifier, policy, graph, passes=3, seed=seed), root, 60)
        return [query.seed for query in policy.queries]

    first = await seeds(1)
    assert first == await seeds(1) != await seeds(2)
    assert len(set(first)) == 3


async def test_polishing_drops_dead_steps_and_lemmas(verifier):
    _, root = await rooted(verifier, "example (a b : Nat) : ∀ c, a + b + c = b + a + c := sorry")
    last = Proof("simp only [Nat.mul_one, Nat.add_comm a b]")
    proof = Proof("have := a", (Proof("intro c", (last,)),))
    polished = await Polisher(verifier, root.state, proof).polish()
    assert polished.text == "intro _\nsimp only [Nat.add_comm a b]"
