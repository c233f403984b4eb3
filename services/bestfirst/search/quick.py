"""A short search outside any job, for an editor that waits for a whole proof."""

from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import State, Verifier
from bestfirst.search.context import Context, Parameters
from bestfirst.search.polish.polisher import Polisher
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst


async def quick_proof(
    verifier: Verifier, policy: Policy, state: State, goal: str, seconds: float
) -> str | None:
    """It has closed the goal in a worker, but has not been through the final check."""
    context = Context(verifier, policy, parameters=Parameters.for_policy(policy, agents=2))
    root = context.graph.node(goal, state)
    if not await context.use(BestFirst).solve(root, TimeBudget.of(seconds)):
        return None
    return (await Polisher(verifier, state, root.proof).polish()).text
