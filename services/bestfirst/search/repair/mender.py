"""Closes the gaps of a script's sketch by search, and widens those that stay open."""

from collections import Counter, defaultdict
from typing import Protocol

from bestfirst.core.contracts.probe import Span
from bestfirst.core.lean_style import Style
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.search import efforts
from bestfirst.search.answers import Answers
from bestfirst.search.best_first.goals import GoalSearch
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.graph.proof import for_each_goal
from bestfirst.search.polish.polisher import Polisher
from bestfirst.search.refute import Refute
from bestfirst.search.repair import gaps
from bestfirst.search.repair.hints import Hints
from bestfirst.search.repair.script import Script
from bestfirst.search.repair.sketch import Sketcher
from bestfirst.search.shares import Allowance

_EDITS = 0.8  # of the time for a second sketch; its gaps are made in the rest


class NewMender(Protocol):
    def __call__(self, node: Node, text: str, margin: int = 0) -> "Mender": ...


class Mender:
    """One script for one node. Its `sketches` keep less and less of it."""

    def __init__(
        self,
        context: HoleContext,
        answers: Answers,
        hints: Hints,
        refute: Refute,
        search: GoalSearch,
        node: Node,
        text: str,
        margin: int = 0,
    ) -> None:
        self._context = context
        self._hints = hints
        self._refute = refute
        self._search = search
        self._text = text
        self._margin = margin
        self._style = Style.of(node.state.source.text)
        self._spent: set[str] = set()  # sketches that gave a proof, or cannot
        self._widest = False
        self._hurried = False  # some edits of the first sketch were left untried
        self._written: Script | None = None
        self.sketcher = Sketcher(context, answers, hints, node)
        self.sketches: list[Script] = []

    async def written(self) -> Script:
        self._written = self._written or await self.sketcher.first(self._text)
        return self._written

    async def start(self, allowance: Allowance, edit_seconds: float) -> None:
        """Make the first sketch."""
        async with allowance.limit():
            if not self.sketches:
                script = await self.written()
                sketch = await self.sketcher.sketch(script, allowance.next(edit_seconds))
                self.sketches += [sketch] if sketch else []
                self._hurried = self.sketcher.was_hurried

    async def reconsider(self, allowance: Allowance, proof: str = "") -> Script | None:
        """Make the first sketch again, if more time or a lemma that a search has used may help.

        A sketch that is new goes before the others. `proof` is one that has been found.
        """
        script, sketcher = await self.written(), self.sketcher
        steps = [node.best.tactic for node in self._context.graph.proved if node.best]
        async with allowance.limit():
            learned = sketcher.successors.met_unknown and await sketcher.successors.note_used(
                [proof, *reversed(steps)], self._text
            )
            if learned or self._hurried:
                sketch = await sketcher.sketch(script, allowance.next(allowance.left * _EDITS))
                self._hurried = sketcher.was_hurried
                if sketch and sketch not in self.sketches:
                    self.sketches.insert(0, sketch)
                    return sketch
        return None

    def lost(self, text: str) -> int:
        """How many words and symbols of the author's script the text lacks."""
        old, new = ([token.text for token in tokens_of(each)] for each in (self._text, text))
        return (Counter(old) - Counter(new)).total()

    async def widen(self, allowance: Allowance) -> bool:
        """Add a sketch whose first open gap is wider. False if only the whole proof would be."""
        if self._widest or not self.sketches:
            return False
        last = self.sketches[-1]
        spans = [span for span, _ in self.open_gaps(last)] or [g.span for g in last.probe.gaps]
        async with allowance.limit():
            wider = spans and await self.sketcher.widened(last, spans[0], len(self.sketches))
            wider = wider and await self.sketcher.sketch(wider, allowance.next(0))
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
        self, sketch: Script, allowance: Allowance, seconds: float, *, every_gap: bool = False
    ) -> str | None:
        """Search each gap for so many seconds. Gives the finished script, if all are closed."""
        for _, node in self.open_gaps(sketch):
            if not (every_gap or self.is_viable(sketch)):
                return None
            if not allowance.left or await self._refute.test(node):
                continue
            if not await self._search.solve(node, allowance.next(seconds)) and not every_gap:
                return None
        return await self.finished(sketch)

    async def finished(self, sketch: Script) -> str | None:
        """Each sketch gives its proof once."""
        if self.open_gaps(sketch) or not self.is_viable(sketch):
            return None
        proofs = {node: await self._polished(node) for _, node in self.sketcher.gap_nodes(sketch)}
        text = self.filled(sketch, proofs)
        holds = not proofs or (await self.sketcher.run(text, efforts.WHOLE_PROOF)).is_complete
        found = await self._tidied(text) if holds else None
        self._spent.add(sketch.text)
        return found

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
        polisher = Polisher(self._context.lean, node.state, node.proof, self._hints.kept)
        return (await polisher.polish()).text

    async def _tidied(self, text: str) -> str:
        for version in gaps.tidier_versions(text, self._text):
            if version != text and (await self.sketcher.run(version)).is_complete:
                return await self._tidied(version)
        return text
