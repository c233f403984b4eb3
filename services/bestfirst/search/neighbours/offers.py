"""The tactics that a hole's neighbours suggest for a goal."""

import asyncio
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.lean_text.goals import first_goal
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.index import Entry, Index, indexed
from bestfirst.search.neighbours.renaming import Renaming
from bestfirst.search.neighbours.steps import Steps, fitted, lemmas_in, relaxed, without_comments
from bestfirst.search.repair.script import as_tactics

POLICY = "neighbours"
# A rule's score, on the scale of the built-in policy, for a neighbour that is just like the goal.
_SCORES = {
    "neighbour_proof": -0.2,
    "neighbour_next_step": -0.1,
    "neighbour_step": -0.5,
    "neighbour_lemmas": -0.9,
    "neighbour_relaxed": -0.7,
}
_UNLIKE, _EACH_LATER, _OUT_OF_PLACE = -1.6, -0.06, -0.5
_PROOFS, _SOURCES_OF_STEPS, _MOST_OFFERS = 20, 8, 60
_RELAXED = 5
_LEMMA_GROUPS = (4, 10)

Offer = tuple[str, str, float]  # a rule, a tactic, and what to add to the rule's score


@dataclass(frozen=True)
class Neighbour:
    versions: list[str]  # of its proof, with names adapted

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.versions[0])

    @cached_property
    def lemmas(self) -> list[str]:
        return lemmas_in(self.versions[0])


class Neighbours:
    def __init__(self, context: HoleContext) -> None:
        self._context = context
        self._index: Index | None = None
        self._loading = asyncio.Lock()
        self._adapted: dict[Entry, Neighbour] = {}
        self._then: dict[str, list[str]] = {}  # what authors did after a step that was offered

    async def most_alike(self, node: Node, count: int) -> list[tuple[float, Neighbour]]:
        """To the hole's theorem."""
        index = await self._indexed(node)
        return [(likeness, self._neighbour(index, e)) for likeness, e in index.ranked[:count]]

    def after(self, node: Node) -> list[Candidate]:
        """If a neighbour's step has led here, the steps that came next."""
        tactics = dict.fromkeys(t for edge in node.parents for t in self._then.get(edge.tactic, ()))
        return _candidates(node, (("neighbour_next_step", each, 0) for each in tactics))

    async def at(self, node: Node) -> list[Candidate]:
        index = await self._indexed(node)
        near = [(x, self._neighbour(index, e)) for x, e in index.near(node.goal, _SOURCES_OF_STEPS)]
        offers = [*self._steps(node, near), *_lemma_groups(near)]
        if not node.state.path:
            offers += _whole_proofs(await self.most_alike(node, _PROOFS))
        return _candidates(node, iter(offers))

    def _steps(self, node: Node, near: list[tuple[float, Neighbour]]) -> Iterator[Offer]:
        for rank, (likeness, neighbour) in enumerate(near):
            for step in neighbour.steps.all:
                self._then.setdefault(step.tactic, step.then)
                fits = step.is_last if node.state.path else step.is_first
                yield (
                    "neighbour_step",
                    step.tactic,
                    _change(likeness, rank) + _OUT_OF_PLACE * (not fits),
                )

    def _neighbour(self, index: Index, entry: Entry) -> Neighbour:
        if entry not in self._adapted:
            renaming = Renaming(entry, index.target, index)
            self._adapted[entry] = Neighbour(
                renaming.versions(without_comments(entry.theorem.proof))
            )
        return self._adapted[entry]

    async def _indexed(self, node: Node) -> Index:
        async with self._loading:
            if self._index is None:
                texts = await questions.imported_sources(self._context.lean, node.state)
                text, line = node.state.source.text, self._context.line
                self._index = await asyncio.to_thread(
                    lambda: Index(indexed(text), line, [indexed(each) for each in texts], node.goal)
                )
            return self._index


def _change(likeness: float, rank: int) -> float:
    return _UNLIKE * (1 - likeness) + _EACH_LATER * rank


def _whole_proofs(alike: list[tuple[float, Neighbour]]) -> Iterator[Offer]:
    for rank, (likeness, neighbour) in enumerate(alike):
        for later, proof in enumerate(neighbour.versions, rank):
            yield "neighbour_proof", as_tactics(proof), _change(likeness, later)
        if rank < _RELAXED:
            for tactic in relaxed(as_tactics(neighbour.versions[0])):
                yield "neighbour_relaxed", tactic, _change(likeness, rank)


def _lemma_groups(near: list[tuple[float, Neighbour]]) -> Iterator[Offer]:
    """The lemmas that the neighbours use most, all at once."""
    votes: Counter[str] = Counter()
    for likeness, neighbour in near:
        for name in dict.fromkeys(neighbour.lemmas):
            votes[name] += round(100 * likeness**2)
    for rank, size in enumerate(_LEMMA_GROUPS if votes else ()):
        listed = ", ".join(name for name, _ in votes.most_common(size))
        yield "neighbour_lemmas", f"simp_all [{listed}]", _change(near[0][0], 5 * rank)


def _candidates(node: Node, offers: Iterator[Offer]) -> list[Candidate]:
    """A tactic that several neighbours suggest gets a better score."""
    goal = first_goal(node.goal)
    names = [name for name, _ in goal.hypotheses if "✝" not in name] if goal else []
    hypotheses = [name for name in names if name.startswith("h") or "ih" in name]
    found: dict[str, tuple[str, float]] = {}
    for rule, tactic, change in offers:
        for version in (
            [tactic]
            if rule in ("neighbour_proof", "neighbour_relaxed")
            else fitted(tactic, names, hypotheses)
        ):
            chance = math.exp(_SCORES[rule] + change)
            known, before = found.get(version, (rule, 0))
            found[version] = (
                known if before > chance else rule,
                max(before, chance) + min(before, chance) / 4,
            )
    best = sorted(found.items(), key=lambda each: -each[1][1])[:_MOST_OFFERS]
    return [
        Candidate(tactic, min(math.log(chance), -0.05), POLICY, rule=rule)
        for tactic, (rule, chance) in best
    ]
