"""The step model's searches: the paper's by itself, and its own frontier beside the rules."""

import asyncio
import heapq
import itertools
import random

import pytest

from bestfirst.core.contracts.jobs import JobStatus, ProveRequest
from bestfirst.core.contracts.policy import Candidate, Proposal, model_profile
from bestfirst.core.runtime.memory_cache import MemoryCache
from bestfirst.core.settings import Settings
from bestfirst.search.context import Services
from bestfirst.search.jobs.job import JobWork
from bestfirst.search.sharing.helpers import answer_call
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from support import ENDLESS, Scripted, as_model, context, rooted, search, work_on

# A state is a number, and `apply step k` leads to the state `k`.
TREE = "example (P : Nat → Prop) (step : ∀ k, ∀ {n}, P k → P n) : P 0 := by sorry"
JUNK = ["symm", "have := trivial", "have : 0 ≤ 1 := by decide", "constructor", "oops", "intro h"]


class Model:
    """Answers after `seconds` with what `say` gives for a state and a source of chance."""

    def __init__(self, say, seconds=0, concurrency=128, rules=None):
        own = model_profile("model", concurrency)
        self._rules, self._say, self._seconds = rules or BuiltinPolicy(), say, seconds
        parts = {"model": own, "rules": self._rules.profile, "reads_outline": True}
        self.profile = own.model_copy(update=parts)
        self.states, self.seeds, self.in_flight, self.peak = [], [], 0, 0

    async def propose(self, query):
        if query.part == "rules":
            return await self._rules.propose(query)
        self.states.append(query.goal)
        self.seeds.append(query.seed)
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(self._seconds)
        finally:
            self.in_flight -= 1
        said = self._say(query.goal, random.Random(query.seed))
        return Proposal([Candidate(*each, "model") for each in dict(said).items()], model_calls=1)


def junk(_, chance):
    return [(chance.choice(JUNK), -chance.random()) for _ in range(3)]


def reference(samples, alpha, expansions):
    """One pass of the paper's search. Gives the states in the order of their expansion."""
    order, arrival = [], itertools.count()
    heap, seen = [(0, next(arrival), 0, 0.0, 0)], {0}
    while heap and len(order) < expansions:
        _, _, state, score, depth = heapq.heappop(heap)
        order.append(state)
        for child, logprob in samples(state):
            if child is not None and child not in seen:
                seen.add(child)
                total = score + logprob
                priority = total / (depth + 1) ** alpha
                heapq.heappush(heap, (-priority, next(arrival), child, total, depth + 1))
    return order


@pytest.mark.parametrize(("seed", "alpha"), [*itertools.product(range(4), (0, 0.5, 2))])
async def test_the_papers_search_expands_as_the_reference_does(verifier, seed, alpha):
    def samples(state):
        chance = random.Random(f"{seed} {state}")
        return [(child, -chance.random()) for child in chance.sample([*range(40), None], 3)]

    def number(goal):
        return int(goal.rpartition("P ")[2])

    model = Model(lambda goal, _: [(f"apply step {k}", x) for k, x in samples(number(goal))])
    graph, root = await rooted(verifier, TREE)
    shared = context(verifier, model, graph, policy="model", alpha=alpha, expansions=25, agents=2)
    assert not await search(shared, root)
    assert list(map(number, model.states)) == reference(samples, alpha, 25)


async def test_every_sample_runs_at_once_on_the_whole_state(verifier):
    graph, root = await rooted(verifier, "example (p : Prop) (h : p) : p ∧ p := by sorry")
    said = [("have := h", -0.01), ("constructor", -0.001), ("all_goals exact h", -9)]
    model = Model(lambda *_: said)
    assert await search(context(verifier, model, graph, policy="model", alpha=2), root)
    assert len(model.states) == 2
    assert "case left" in model.states[1] and "case right" in model.states[1]
    assert {edge.effort for edge in root.edges.values()} == {1}


async def test_all_k_passes_are_made_even_if_they_bring_nothing_new(verifier):
    graph, root = await rooted(verifier, TREE)
    shared = context(verifier, as_model(Scripted("fail"), 8), graph, passes=50, agents=2)
    assert not await search(shared, root)
    assert (shared.usage.passes, shared.usage.expansions, shared.usage.tactics) == (50, 50, 1)


async def test_the_first_proof_stops_the_other_passes(verifier):
    class OneLucky(Model):
        async def propose(self, query):
            self._seconds = 3600 if self.states else 0.2
            return await super().propose(query)

    graph, root = await rooted(verifier, "example : 1 = 1 := by sorry")
    model = OneLucky(lambda *_: [("rfl", -1)])
    assert await search(context(verifier, model, graph, policy="model", passes=9, agents=4), root)
    assert (model.peak, model.in_flight) == (4, 0)


async def test_k_is_dealt_out_among_the_search_workers(verifier):
    models, cache = [Model(lambda *_: [], 0.1, concurrency=1) for _ in range(2)], MemoryCache(60)

    async def never():
        return False

    async def summon(call_id, number):
        group.create_task(answer_call(Services(verifier, models[1], (), cache), call_id, 1, never))

    search = {"policy": "model", "workers": 2}
    request = ProveRequest(source=ENDLESS, search=search, budget={"passes": 40}, planner="off")
    work = JobWork(Settings(), Services(verifier, models[0], (), cache, summon), request, 60)
    async with asyncio.TaskGroup() as group:
        assert await work.run() is JobStatus.NOT_PROVED
    own, helped = (model.seeds for model in models)
    assert (len({*own, *helped}), len(own + helped), work.report.usage.passes) == (40, 40, 40)
    assert helped


@pytest.mark.parametrize("seconds", [0, 9, 9999])
async def test_a_useless_model_leaves_the_rules_search_as_it_is(verifier, seconds):
    async def queries(policy):
        rules = Scripted("have := True.intro", "have : 1 = 1 := rfl", "sleep 10; fail", step=0.3)
        fields = {"planner": "off", "budget": {"seconds": 5, "passes": 1, "expansions": 12}}
        model = Model(junk, seconds, rules=rules)
        fields["search"] = {"policy": policy, "agents": 1, "reuse": False}
        await work_on(
            verifier, Settings(), (), "opaque P : Prop\nexample : P := sorry", model, **fields
        )
        return [(query.goal, query.seed) for query in rules.queries]

    alone = await queries("rules")
    assert (await queries("both"), len(alone)) == (alone, 12)


async def test_the_model_finds_a_long_proof_among_junk_beside_the_rules(verifier):
    steps = [f"apply Opaque.from{at}" for at in range(8)]
    text = "inductive Opaque : Nat → Prop\n  | from7 : Opaque 7\n"
    text += "".join(f"  | from{at} : Opaque {at + 1} → Opaque {at}\n" for at in range(7))

    def say(goal, chance):
        right = [
            (step, -chance.random()) for at, step in enumerate(steps) if goal == f"⊢ Opaque {at}"
        ]
        return [
            *right[: chance.random() < 0.6],
            *((t, x) for t, x in junk(goal, chance) if t != "constructor"),
        ]

    model = Model(say, 0.2, rules=Scripted("have := True.intro", "sleep 20; fail"))
    source, fields = f"{text}example : Opaque 0 := sorry", {"planner": "off"}
    status, report = await work_on(verifier, Settings(workers=2), (), source, model, **fields)
    assert (status, report.holes[0].found_by) == (JobStatus.PROVED, ["model"])
    assert (model.peak >= 32, model.in_flight, report.setup.search.policy) == (True, 0, "both")


async def test_the_rules_closers_finish_what_the_model_begins(verifier):
    model = Model(lambda *_: [("unfold Less", -0.1)], rules=Scripted("fail"))
    source = "def Less (a b : Nat) := a < b\nexample (a : Nat) : Less a (a + 2) := sorry"
    status, report = await work_on(verifier, Settings(), (), source, model, planner="off")
    assert (status, report.holes[0].found_by) == (JobStatus.PROVED, ["builtin", "model"])


@pytest.mark.parametrize(("policy", "bottleneck"), [("model", "model"), ("both", "lean")])
async def test_a_result_names_the_bottleneck_and_a_silent_model(verifier, policy, bottleneck):
    fields = {"planner": "off", "search": {"policy": policy}, "budget": {"seconds": 3}}
    _, report = await work_on(verifier, Settings(workers=1), (), ENDLESS, Model(junk, 99), **fields)
    assert report.usage.bottleneck == bottleneck
    assert "The model answered no request" in report.warnings[-1]


async def test_a_policy_that_the_service_lacks_is_refused(verifier):
    services = Services(verifier, BuiltinPolicy())
    request = ProveRequest(source=TREE, search={"policy": "model"})
    work = JobWork(Settings(), services, request, 5)
    assert (await work.run(), "model_url" in work.report.detail) == (JobStatus.INVALID, True)
