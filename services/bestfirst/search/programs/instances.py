"""Adds instances of the general hypotheses to a goal, and then tries automation."""

from bestfirst.core.contracts import programs
from bestfirst.core.contracts.programs import Program
from bestfirst.search import efforts
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.programs.conditions import Conditions
from bestfirst.search.shares import Allowance

_CLOSERS = ("simpa using this", "simpa using this.symm", "grind")


class Instances:
    def __init__(self, context: HoleContext) -> None:
        self._context = context

    async def solve(self, node: Node, _: Allowance) -> None:
        steps = Conditions(self._context, Program())
        steps.effort = efforts.SECOND_TRY
        for tactic in await programs.instances(self._context.lean, node.state):
            if edge := await steps.step(node, tactic):
                for child in edge.children:
                    await steps.step(child, *_CLOSERS)
            if node.proved:
                return
