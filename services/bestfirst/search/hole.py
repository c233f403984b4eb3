"""The work on one hole, from its goals to a candidate proof."""

import asyncio

from bestfirst.core.jobs import Hole, HoleStatus
from bestfirst.core.verifier import OpenHole, Source, State
from bestfirst.search.graph import Graph, Node
from bestfirst.search.polish import Polisher, closes
from bestfirst.search.proof import for_each_goal
from bestfirst.search.search import Context, Search

_OPEN_GOALS_SHOWN = 3


class HoleWork:
    def __init__(self, context: Context, source: Source, opened: OpenHole) -> None:
        self._context = context
        self.graph = Graph()
        self.roots = [self.graph.node(g, State(source, at)) for at, g in opened.goals.items()]
        reason = opened.unsearchable if opened.selected else "Not selected by `only`."
        self.selected = opened.selected
        self.report = Hole(
            **opened.model_dump(include={"name", "line", "column", "end_line", "end_column"}),
            goal="\n\n".join(opened.goals.values()),
            status=HoleStatus.SKIPPED if reason else HoleStatus.SEARCHING,
            reason=reason,
        )

    async def solve(self, seconds: float, stored: str | None) -> None:
        """Leaves the hole `found` or `not_proved`."""
        verifier = self._context.verifier
        if stored and all([await closes(verifier, root.state, stored) for root in self.roots]):
            self._context.usage.cache_hits += 1
            self.report.status, self.report.proof = HoleStatus.FOUND, stored
            return
        deadline = asyncio.get_running_loop().time() + seconds
        for root in self.roots:
            if not await self._search(root, deadline):
                self.report.status = HoleStatus.NOT_PROVED
                return
        proofs = [await Polisher(verifier, root.state, root.proof).polish() for root in self.roots]
        self.report.proof = for_each_goal([proof.text for proof in proofs])
        self.report.status = HoleStatus.FOUND

    async def _search(self, root: Node, deadline: float) -> bool:
        search = Search(self._context, self.graph, root)
        if await search.run(deadline - asyncio.get_running_loop().time()):
            return True
        self.report.open_goals = [node.goal for node in search.stuck()[:_OPEN_GOALS_SHOWN]]
        self.report.reason = (
            "The search ran out of passes, or of tactics to try."
            if search.exhausted
            else "The search ran out of time (budget.seconds, budget.hole_seconds)."
        )
        return False
