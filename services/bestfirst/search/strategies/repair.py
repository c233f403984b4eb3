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
        if not mender.sketches:
            await mender.reconsider(budget.share(schedule.CHEAP_EDITS))
        while mender.sketches and not node.proved:
            turn = budget.seconds * schedule.REPAIR_TURN * next(self._rounds)
            tactics = context.usage.tactics
            await mender.reconsider(budget.next(turn))
            if text := await self._round(mender, node, budget, turn):
                if self._record(node, text):
                    break
                continue
            await context.use(CachedSearch).solve(node, budget.next(turn))
            if not budget.left or context.usage.tactics == tactics:
                break
        await self.restore(node, budget)
        return node.proved

    async def restore(self, node: Node, budget: TimeBudget) -> None:
        """Try the lemmas of the node's proof in the author's text, and take what keeps more of it.

        It may run past the budget's deadline, to the end of the hole's time.
        """
        if not node.proved or (mender := self._menders.pop(node, None)) is None:
            return
        proof = self.scripts.get(node.proof.tactic, node.proof.text)
        whole = TimeBudget(budget.start, budget.seconds, budget.start + budget.seconds)
        if mender.lost(proof) and (
            sketch := await mender.reconsider(whole.share(schedule.CHEAP_EDITS), proof)
        ):
            text = await mender.close(sketch, whole, budget.seconds * schedule.REPAIR_TURN)
            if text and mender.lost(text) < mender.lost(proof):
                self._record(node, text)

    def _record(self, node: Node, text: str) -> bool:
        """Make it the node's proof. False if the final check has refused it before."""
        if (tactic := as_tactics(text)) in node.edges and node.edges[tactic].refusals:
            return False
        self.scripts[tactic] = text.lstrip()
        step = Step(Outcome.CLOSED, tactic)
        edge = self._context.graph.record(node, unscored(tactic, "repair"), step)
        if edge.size == node.size:  # the graph keeps the first of two proofs of one size
            node.best = edge
        return True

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
