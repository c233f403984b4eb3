"""Whether costs grow with use: a worker's memory, a search's time a node, and lemma selection."""

import asyncio
import itertools
import random
import statistics
import time

import psutil
from rich.console import Console

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.policy import Candidate, PolicyProfile, Proposal
from bestfirst.core.contracts.verifier import RunOptions, Source, State
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.verifier.service import LeanVerifier
from support import context, rooted, search
from workload import THEOREMS, renamed

TACTICS = 100_000


async def memory(verifier):
    tactics = peak = 0
    for row in itertools.cycle(THEOREMS):
        state = State(Source(renamed(row)), 0)
        for step in row["steps"]:
            tactics += len(await verifier.run(state, step["tactics"], RunOptions(split=False)))
            state = state.after(step["tactics"][step["gold"]], None)
        (worker,) = [p for p in psutil.Process().children(recursive=True) if p.name() == "worker"]
        sizes = worker.memory_info()
        peak = max(peak, sizes.rss - sizes.shared)
        if tactics >= TACTICS:
            break
    print(f"One worker, {tactics} tactics: at most {peak / 1e6:.0f} MB of private memory")


class Branching:
    """Of a goal's tactics, two lead to new goals of the same size and six fail."""

    profile = PolicyProfile(
        name="branching", width=8, temperature=0, alpha=0.3, reads_outline=False
    )
    numbers = itertools.count(100_000)

    async def propose(self, query):
        steps = [f"refine link (m := {next(self.numbers)}) ?_" for _ in range(2)]
        steps += ["assumption", "rfl", "omega", "simp", "constructor", "decide"]
        chance = random.Random(query.seed)
        scores = sorted((-chance.expovariate(1) for _ in steps), reverse=True)
        chance.shuffle(steps)
        return Proposal([Candidate(*pair, "branching") for pair in zip(steps, scores, strict=True)])


async def milliseconds_a_node(verifier, expansions):
    text = "example (P : Nat → Prop) (link : ∀ {m n}, P m → P n) : P 0 := by sorry"
    graph, root = await rooted(verifier, text)
    setting = context(verifier, Branching(), graph, expansions=expansions)
    start = time.perf_counter()
    await search(setting, root, 3600)
    assert setting.usage.expansions == expansions
    return (time.perf_counter() - start) * 1000 / expansions


async def nodes(verifier):
    """One short search is mostly noise, so five run before the long one and five after it."""
    await milliseconds_a_node(verifier, 1000)  # warms up
    short = [await milliseconds_a_node(verifier, 1000) for _ in range(5)]
    long = await milliseconds_a_node(verifier, 10_000)
    short += [await milliseconds_a_node(verifier, 1000) for _ in range(5)]
    print(
        f"Ten searches of 1,000 nodes: {statistics.mean(short):.2f} ms a node "
        f"({min(short):.2f} to {max(short):.2f}). One of 10,000: {long:.2f} ms a node"
    )


async def selection(verifier):
    times = []
    await verifier.index("import Lean")
    for row in THEOREMS:
        source = Source(f"import Lean\n{renamed(row)}")
        await verifier.open(source)
        start = time.perf_counter()
        found = await questions.premises(verifier, State(source, 0))
        if found.related:  # a goal about the file alone does not reach the library
            times.append(time.perf_counter() - start)
    print(
        f"Lemma selection under `import Lean`: {times[0] * 1000:.0f} ms for a worker's first goal, "
        f"then {statistics.median(times[1:]) * 1000:.0f} ms at the median"
    )


async def main(settings, environments):
    for measure in (memory, nodes, selection):
        verifier = LeanVerifier(settings, environments)
        await measure(verifier)
        await verifier.close()


if __name__ == "__main__":
    settings = Settings(workers=1)
    asyncio.run(main(settings, prepare_environments(settings, Console(stderr=True))))
