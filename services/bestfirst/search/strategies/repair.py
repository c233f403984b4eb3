"""Mends the proof that a hole stands for, with the smallest change that it finds."""

import itertools
import textwrap

from bestfirst.core.contracts.verifier import BrokenProof, Outcome, Step
from bestfirst.core.lean_style import Style
from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.repair.mender import Mender
from bestfirst.search.repair.script import COMMENT, as_tactics
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.cached import CachedSearch


class Repair:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._menders: dict[Node, Mender] = {}
        self._rounds = itertools.count(1)
        self.scripts: dict[str, str] = {}  # the mended proofs, by their tactic in the graph

    async def solve(self, node: Node, budget: TimeBudget) -> bool:
        """Each round gives a turn to every sketch, the closest first, and then to the goal."""
        context, broken = self._context, self._context.broken
        if broken is None or broken.kind == "termination" or node.state.path:
            return False
        if node not in self._menders:
            written = " " * broken.column + broken.text
            self._menders[node] = Mender(context, node, written, broken.margin)
        mender = self._menders[node]
        await mender.start(budget, budget.seconds * schedule.CHEAP_EDITS)
        while mender.sketches and not node.proved:
            turn = budget.seconds * schedule.REPAIR_TURN * next(self._rounds)
            tactics = context.usage.tactics
            if text := await self._round(mender, node, budget, turn):
                if (tactic := as_tactics(text)) in node.edges and node.edges[tactic].refusals:
                    continue
                self.scripts[tactic] = text.lstrip()
                context.graph.record(node, unscored(tactic, "repair"), Step(Outcome.CLOSED, tactic))
                break
            await context.use(CachedSearch).solve(node, budget.next(turn))
            if not budget.left or context.usage.tactics == tactics:
                break
        return node.proved

    async def _round(
        self, mender: Mender, node: Node, budget: TimeBudget, turn: float
    ) -> str | None:
        for level in itertools.count():
            if level == len(mender.sketches) and not (budget.left and await mender.widen(budget)):
                break
            if text := await mender.close(mender.sketches[level], budget, turn * (1 + (not level))):
                return text
        return None

    def replacement(self, broken: BrokenProof, proof: str, style: Style) -> str:
        """What takes the broken proof's place. A new one goes below the author's comments."""
        if proof in self.scripts:
            return self.scripts[proof]
        comments = [found for found in COMMENT.findall(broken.text) if found not in proof]
        lines = "\n".join([*comments, proof]).split("\n")
        if broken.kind == "termination":
            lines = (
                [f"all_goals {proof}"]
                if len(lines) == 1
                else ["all_goals", *(f"  {x}" for x in lines)]
            )
            return f"\n{' ' * broken.column}".join(lines)
        head = ":= by" if broken.kind == "equations" else "by"
        if (
            "\n" not in broken.text
            and broken.column + len(f"{head} {proof}") <= style.width
            and not lines[1:]
        ):
            return f"{head} {proof}"
        depth = broken.margin + style.indent
        return f"{head}\n" + textwrap.indent("\n".join(style.fit(lines, depth)), " " * depth)
