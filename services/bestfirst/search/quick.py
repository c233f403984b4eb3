"""A short search outside any job, for an editor that waits for a whole proof."""

from contextlib import aclosing

from bestfirst.core.contracts.verifier import State
from bestfirst.search.best_first.goals import BestFirst, WithModel
from bestfirst.search.context import HoleContext, JobContext, Parameters, Services
from bestfirst.search.polish.polisher import Polisher
from bestfirst.search.shares import Share


async def quick_proof(services: Services, state: State, goal: str, seconds: float) -> str | None:
    """It has closed the goal in a worker, but has not been through the final check."""
    context = HoleContext(JobContext(services, Parameters.default(services, agents=2)))
    root = context.graph.node(goal, state)
    async with aclosing(BestFirst(context)) as best:
        with Share().paying() as allowance:
            search = WithModel(best, best.guided) if best.guided else best
            if not await search.solve(root, allowance.on_clock(seconds)):
                return None
    return (await Polisher(context.lean, state, root.proof).polish()).text
