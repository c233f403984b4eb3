"""Mends the proof that a hole stands for, with the smallest change that it finds."""

import itertools
import textwrap

from bestfirst.core.contracts.verifier import BrokenProof, Outcome, Step
from bestfirst.core.lean_style import Style
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.repair.mender import Mender, NewMender
from bestfirst.search.repair.script import COMMENT, as_tactics
from bestfirst.search.shares import Allowance

_EDIT_SECONDS = 4  # for the edits that need no search
_EDIT_RUNS = 12  # a slow proof gets time for this many runs instead
_TURN_SECONDS = 1.4  # for a gap. Round n gives n times that, and the smallest gap twice


class Repair:
    def __init__(self, context: HoleContext, mender: NewMender) -> None:
        self._context = context
        self._new_mender = mender
        self._menders: dict[Node, Mender] = {}
        self.scripts: dict[str, str] = {}  # the mended proofs, by their tactic in the graph
        self.stuck: list[Node] = []  # the first gap of the author's text that stayed open

    async def solve(self, node: Node, allowance: Allowance) -> None:
        """Each round gives a turn to every sketch, the closest first."""
        context, broken = self._context, self._context.broken
        if broken is None or broken.kind == "termination":
            return
        written = " " * broken.column + broken.text
        mender = self._menders[node] = self._new_mender(node, written, broken.margin)
        await mender.written()
        await mender.start(allowance, allowance.growing(_EDIT_SECONDS, _EDIT_RUNS))
        if not mender.sketches:
            await mender.reconsider(allowance.next(allowance.growing(_EDIT_SECONDS, 1)))
        for number in itertools.count(1):
            if node.proved or not mender.sketches:
                return
            turn, tactics = _TURN_SECONDS * number, context.graph.tactics
            await mender.reconsider(allowance.next(turn))
            if text := await self._round(mender, allowance, turn):
                self._record(node, text)
            elif context.graph.tactics == tactics:
                return

    async def conclude(self, node: Node, allowance: Allowance) -> None:
        """After the search, prefer what keeps more of the author's text.

        A sketch whose gaps were all closed is finished. The lemmas of another proof are tried in
        the author's text, while the allowance lasts.
        """
        if (mender := self._menders.pop(node, None)) is None:
            return
        if not (node.proved and node.proof.tactic in self.scripts):
            for each in mender.sketches:
                if (text := await mender.finished(each)) and self._record(node, text):
                    break
        left = [gap for each in mender.sketches[:1] for _, gap in mender.open_gaps(each)]
        self.stuck = [gap for gap in left[:1] if gap is not node]
        if not (node.proved and allowance.left):
            return
        proof = self.scripts.get(node.proof.tactic, node.proof.text)
        if mender.lost(proof) and (
            sketch := await mender.reconsider(allowance.next(_EDIT_SECONDS), proof)
        ):
            text = await mender.close(sketch, allowance, _TURN_SECONDS)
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

    async def _round(self, mender: Mender, allowance: Allowance, turn: float) -> str | None:
        for level in itertools.count():
            if level == len(mender.sketches) and not (
                allowance.left and await mender.widen(allowance)
            ):
                break
            if text := await mender.close(
                mender.sketches[level], allowance, turn * (1 + (not level))
            ):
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
