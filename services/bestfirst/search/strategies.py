"""Builds a hole's strategies, and gives each its weight."""

from functools import partial

from bestfirst.core.contracts.verifier import OpenHole
from bestfirst.search.agent.loop import Agent
from bestfirst.search.agent.workspace import Solve
from bestfirst.search.best_first.goals import BestFirst, GoalSearch, WithModel
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.analogy import Analogy
from bestfirst.search.planning.conjecture import Conjecture
from bestfirst.search.planning.consulting import Consulting
from bestfirst.search.planning.decompose import Decompose
from bestfirst.search.planning.draft import Draft
from bestfirst.search.planning.plan import Plans
from bestfirst.search.programs.instances import Instances
from bestfirst.search.programs.strategy import Programs
from bestfirst.search.refute import Refute
from bestfirst.search.repair.mender import Mender
from bestfirst.search.repair.strategy import Repair
from bestfirst.search.scheduler import Strategy
from bestfirst.search.shares import Allowance, Share
from bestfirst.search.sharing.cached import CachedSearch


class Strategies:
    def __init__(self, context: HoleContext, hole: OpenHole, solve: Solve) -> None:
        self._context = context
        self.best_first = best = BestFirst(context)
        self.cached = plain = CachedSearch(context, best)
        self.refute = refute = Refute(context)
        # The step model helps with the steps that a person or a reasoning model has written.
        helped: GoalSearch = WithModel(plain, best.guided) if best.guided else plain
        mender = partial(Mender, context, best.answers, best.hints, refute)
        consulting = Consulting(context, best.answers, self._draft_or_plan)
        # Conjectures have plans of their own, so that they never wait for a model.
        self.plans = plans, guessed = Plans(context, refute), Plans(context, refute)
        self.repair = Repair(context, partial(mender, helped))
        self.programs = Programs(context, plain)
        self._analogy = Analogy(context, best.neighbours, partial(mender, plain))
        self._conjecture = Conjecture(context, guessed, plain, best, consulting)
        self._decompose = Decompose(context, plans, helped, best, consulting)
        self.agent = Agent(context, consulting, hole, solve)
        self.draft = Draft(
            context, plans, self._decompose, best, consulting, partial(mender, helped), self.agent
        )

    def table(self) -> list[Strategy]:
        """Each row has a weight, and the lead in Lean seconds that it leaves to another."""
        context, guided = self._context, self.best_first.guided
        eager = context.parameters.planner == "always"
        repair = Strategy(self.repair.solve, Share(2))
        rules = Strategy(self.cached.solve, Share(1))
        reasoning = Strategy(self._reason, Share(2))
        # What the user has written goes first.
        first = repair if context.broken else reasoning if context.parameters.plan else rules
        if first is not rules:
            rules.follows, rules.lead = first, 6
        if first is not reasoning:
            reasoning.follows, reasoning.lead = rules, 0 if eager or context.parameters.plan else 5
        table = [
            repair,
            rules,
            reasoning,
            Strategy(self.refute.solve, Share(0.1), first, lead=0.2, is_optional=True),
            Strategy(self._analogy.solve, Share(0.7), rules, lead=1),
            Strategy(self._guess, Share(1.5), rules, lead=0 if eager else 1.5),
        ]
        if context.parameters.planner != "off" and context.job.sources.first.profile.reads_outline:
            table.append(Strategy(self.programs.solve, Share(3), rules, lead=0.4))
            table.append(Strategy(Instances(context).solve, Share(0.2), rules, lead=1.5))
        if guided:
            table.append(Strategy(lambda goal, _: guided.run(goal), guided.share, rules, lead=0.1))
        return table

    async def _guess(self, node: Node, allowance: Allowance) -> None:
        await self._conjecture.solve(node, allowance)
        allowance.share.weight = 1
        await self._conjecture.search_under_steps(node, allowance)

    async def _reason(self, node: Node, allowance: Allowance) -> None:
        await self._draft_or_plan(node, allowance)
        await self._decompose.search_under_steps(node, allowance)

    async def _draft_or_plan(self, node: Node, allowance: Allowance) -> bool:
        return await self.draft.solve(node, allowance) or await self._decompose.solve(
            node, allowance
        )
