"""The best-first search of any goal of a hole, with the sources of steps that the job has."""

from typing import Protocol

from bestfirst.core.runtime.tasks import race
from bestfirst.search.answers import Answers
from bestfirst.search.best_first.guided import GuidedSearch
from bestfirst.search.best_first.paper import PaperSearch
from bestfirst.search.best_first.passes import TacticRunner
from bestfirst.search.best_first.rules import Proposer, RuleSearch
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.offers import Neighbours
from bestfirst.search.repair.hints import Hints
from bestfirst.search.shares import Allowance


class GoalSearch(Protocol):
    async def solve(self, node: Node, allowance: Allowance) -> bool:
        """True if the node is proved. A later call goes on where this one has stopped."""


class BestFirst:
    """The rules' search, or the paper's where a job has only the model."""

    def __init__(self, context: HoleContext) -> None:
        self.answers = Answers(context)
        self.hints = Hints(context)
        self.neighbours = Neighbours(context)
        self._context = context
        self._proposer = Proposer(context, self.answers, self.hints, self.neighbours)
        self._runner = TacticRunner(context)
        self._searches: dict[Node, RuleSearch | PaperSearch] = {}
        job = context.job
        has_both = job.sampling and job.sources.rules
        self.guided = (
            GuidedSearch(context, job.sampling, self.stuck) if job.sampling and has_both else None
        )

    async def solve(self, node: Node, allowance: Allowance) -> bool:
        return node.proved or await self.search_of(node).run(allowance)

    def search_of(self, node: Node) -> RuleSearch | PaperSearch:
        if node not in self._searches:
            context, sampling = self._context, self._context.job.sampling
            if sampling and not self.guided:
                self._searches[node] = PaperSearch(context, sampling, node)
            else:
                self._searches[node] = RuleSearch(context, self._proposer, self._runner, node)
        return self._searches[node]

    def stuck(self, node: Node) -> list[Node]:
        """The most promising goals below the node that are still open."""
        return self.search_of(node).stuck()

    async def aclose(self) -> None:
        """Ends the requests to the model."""
        for search in (self.guided, *self._searches.values()):
            if isinstance(search, GuidedSearch | PaperSearch):
                await search.aclose()


class WithModel:
    """The model works on a goal, from its own share, for as long as the rules do."""

    def __init__(self, search: GoalSearch, guided: GuidedSearch) -> None:
        self._search = search
        self._guided = guided

    async def solve(self, node: Node, allowance: Allowance) -> bool:
        await race(self._search.solve(node, allowance), self._guided.run(node))
        return node.proved
