"""Runs a goal's strategies side by side. `cores.py` decides which of them gets Lean next."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto

from bestfirst.search.graph.nodes import Node
from bestfirst.search.shares import Allowance, Share, timeout_at

# A lead also ends after this multiple on the clock, since its strategy may wait for a model.
_LONGEST_LEAD = 5


class Exit(Enum):
    PROVED = auto()
    REFUTED = auto()
    EXHAUSTED = auto()  # no strategy has anything left to try
    OUT_OF_TIME = auto()


@dataclass(eq=False)
class Strategy:
    """`work` records its results in the graph, and returns when it has nothing left to try."""

    work: Callable[[Node, Allowance], Awaitable[object]]
    share: Share
    follows: "Strategy | None" = None
    lead: float = 0  # the seconds of Lean work that the strategy which it follows has first
    is_optional: bool = False  # the search does not go on for its sake
    started: asyncio.Event = field(default_factory=asyncio.Event)


async def run_strategies(strategies: Sequence[Strategy], goal: Node, deadline: float) -> Exit:
    tasks: dict[Strategy, asyncio.Task[None]] = {}
    tasks |= {each: asyncio.create_task(_run(each, goal, tasks)) for each in strategies}
    try:
        with suppress(TimeoutError):
            async with timeout_at(deadline):
                while not goal.proved and goal.counterexample is None:
                    running = {each: task for each, task in tasks.items() if not task.done()}
                    if all(each.is_optional for each in running):
                        return Exit.EXHAUSTED
                    ended, _ = await asyncio.wait(running.values(), return_when="FIRST_COMPLETED")
                    for task in ended:
                        task.result()  # an outage ends the job
        if goal.proved:
            return Exit.PROVED
        return Exit.OUT_OF_TIME if goal.counterexample is None else Exit.REFUTED
    finally:
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _run(strategy: Strategy, goal: Node, tasks: dict[Strategy, asyncio.Task[None]]) -> None:
    if first := strategy.follows:
        await first.started.wait()
        lead = Allowance(first.share, strategy.lead).on_clock(_LONGEST_LEAD * strategy.lead)
        async with lead.limit():
            await asyncio.wait([tasks[first]])
    strategy.started.set()
    if not goal.proved and goal.counterexample is None:
        with strategy.share.paying() as allowance:
            await strategy.work(goal, allowance)
