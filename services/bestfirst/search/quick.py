"""A short search outside any job, for an editor that waits for a whole proof."""

from bestfirst.core.contracts.jobs import Budget, Usage
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.contracts.verifier import State, Verifier
from bestfirst.search.context import Context, Parameters
from bestfirst.search.graph import Graph
from bestfirst.search.polish import Polisher
from bestfirst.search.search import Search


async def quick_proof(
    verifier: Verifier, policy: Policy, state: State, goal: str, seconds: float
) -> str | None:
    """It has closed the goal in a worker, but has not been through the final check."""
    defaults = policy.profile.model_dump(include={"width", "temperature", "alpha"})
    parameters = Parameters(
        **defaults, agents=2, seed=0, passes=None, expansions=Budget().expansions
    )
    graph = Graph()
    root = graph.node(goal, state)
    if not await Search(Context(verifier, policy, parameters, Usage()), graph, root).run(seconds):
        return None
    return (await Polisher(verifier, state, root.proof).polish()).text
