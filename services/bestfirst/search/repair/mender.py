"""Closes the gaps of a script's sketch by search, and widens those that stay open."""

import asyncio
from collections import Counter, defaultdict
from contextlib import suppress

from bestfirst.core.contracts.probe import Span
from bestfirst.core.lean_style import Style
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.search import schedule
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.graph.proof import for_each_goal
from bestfirst.search.polish.polisher import Polisher
from bestfirst.search.repair import gaps
from bestfirst.search.repair.hints import Hints
from bestfirst.search.repair.script import Script
from bestfirst.search.repair.sketch import Sketcher
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.cached import CachedSearch
from bestfirst.search.strategies.refute import Refute

_EDITS = 0.8  # of the time for a second sketch; its gaps are made in the rest


class Mender:
    """One script for one node. Its `sketches` keep less and less of it."""

    def __init__(self, context: Context, node: Node, text: str, margin: int = 0) -> None:
        self._context = context
        self._text = text
        self._margin = margin
        self._style = Style.of(node.state.source.text)
        self._spent: set[str] = set()  # sketches that gave a proof, or cannot
        self._widest = False
        self._hurried = False  # some edits of the first sketch were left untried
        self._written: Script | None = None
        self.sketcher = Sketcher(context, node)
        self.sketches: list[Script] = []

    async def written(self) -> Script:
        self._written = self._written or await self.sketcher.first(self._text)
        return self._written

    async def start(self, budget: TimeBudget, edit_seconds: float) -> None:
        """Make the first sketch."""
        with suppress(TimeoutError):
            async with asyncio.timeout_at(budget.deadline):
                if not self.sketches:
                    script = await self.written()
                    sketch = await self.sketcher.sketch(script, budget.next(edit_seconds))
                    self.sketches += [sketch] if sketch else []
                    self._hurried = self.sketcher.was_hurried

    async def reconsider(self, budget: TimeBudget, proof: str = "") -> Script | None:
        """Make the first sketch again, if more time or a lemma that a search has used may help.

        A sketch that is new goes before the others. `proof` is one that has been found.
        """
        script, sketcher = await self.written(), self.sketcher
        steps = [node.best.tactic for node in self._context.graph.proved if node.best]
        with suppress(TimeoutError):
            async with asyncio.timeout_at(budget.deadline):
                learned = sketcher.successors.met_unknown and await sketcher.successors.note_used(
                    [proof, *reversed(steps)], self._text
                )
                if learned or self._hurried:
                    sketch = await sketcher.sketch(script, budget.next(budget.left * _EDITS))
                    self._hurried = sketcher.was_hurried
                    if sketch and sketch not in self.sketches:
                        self.sketches.insert(0, sketch)
                        return sketch
        return None

    def lost(self, text: str) -> int:
        """How many words and symbols of the author's script the text lacks."""
        old, new = ([token.text for token in tokens_of(each)] for each in (self._text, text))
        return (Counter(old) - Counter(new)).total()

    async def widen(self, budget: TimeBudget) -> bool:
        """Add a sketch whose first open gap is wider. False if only the whole proof would be."""
        if self._widest or not self.sketches:
            return False
        last = self.sketches[-1]
        spans = [span for span, _ in self.open_gaps(last)] or [g.span for g in last.probe.gaps]
        with suppress(TimeoutError):
            async with asyncio.timeout_at(budget.deadline):
                wider = spans and await self.sketcher.widened(last, spans[0], len(self.sketches))
                wider = wider and await self.sketcher.sketch(wider, budget.next(0))
                if wider and wider not in self.sketches:
                    self.sketches.append(wider)
                    return True
                self._widest = True
        return False

    def open_gaps(self, sketch: Script) -> list[tuple[Span, Node]]:
        """Those that are known to be false come first."""
        nodes = [each for each in self.sketcher.gap_nodes(sketch) if not each[1].proved]
        return sorted(nodes, key=lambda each: each[1].counterexample is None)

    def is_viable(self, sketch: Script) -> bool:
        false = any(node.counterexample for _, node in self.open_gaps(sketch))
        data = not all(gap.is_proof for gap in sketch.probe.gaps)
        return not (false or data or sketch.text in self._spent)

    async def close(
        self, sketch: Script, budget: TimeBudget, seconds: float, *, every_gap: bool = False
    ) -> str | None:
        """Search each gap for so many seconds. Gives the finished script, if all are closed."""
        context = self._context
        for _, node in self.open_gaps(sketch):
            if not (every_gap or self.is_viable(sketch)):
                return None
            if not budget.left or await context.use(Refute).test(node, budget):
                continue
            if (
                not await context.use(CachedSearch).solve(node, budget.next(seconds))
                and not every_gap
            ):
                return None
        return await self.finished(sketch)

    async def finished(self, sketch: Script) -> str | None:
        """Each sketch gives its proof once."""
        if self.open_gaps(sketch) or not self.is_viable(sketch):
            return None
        self._spent.add(sketch.text)
        proofs = {node: await self._polished(node) for _, node in self.sketcher.gap_nodes(sketch)}
        text = self.filled(sketch, proofs)
        if proofs and not (await self.sketcher.run(text, schedule.WHOLE_PROOF)).is_complete:
            return None
        return await self._tidied(text)

    def filled(self, sketch: Script, proofs: dict[Node, str]) -> str:
        """A `sorry` stays unless all its goals have a proof."""
        nodes = defaultdict(list)
        for span, node in self.sketcher.gap_nodes(sketch):
            nodes[span].append(node)
        texts = {
            span: for_each_goal([proofs[node] for node in own])
            for span, own in nodes.items()
            if all(node in proofs for node in own)
        }
        return gaps.filled(sketch, texts, self._style, self._margin)

    async def _polished(self, node: Node) -> str:
        context = self._context
        polisher = Polisher(context.verifier, node.state, node.proof, context.use(Hints).kept)
        return (await polisher.polish()).text

    async def _tidied(self, text: str) -> str:
        for version in gaps.tidier_versions(text, self._text):
            if version != text and (await self.sketcher.run(version)).is_complete:
                return await self._tidied(version)
        return text
