"""Lists the names that may have taken the place of an unknown one, the likeliest first."""

import asyncio
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from enum import Enum, auto
from itertools import chain, zip_longest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.probe import Message
from bestfirst.core.contracts.questions import Declaration
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.core.lean_text.tokens import NAME, tokens_of
from bestfirst.search.answers import Answers
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.neighbours.index import Entry, indexed, looks_local, name_words, words_of
from bestfirst.search.repair import deprecations, names
from bestfirst.search.repair.names import Mention

_HYPOTHESES = re.compile(r"^([^\s⊢][^:\n]*) :", re.MULTILINE)
_LOCAL_NAMES = 2
_LIKELY = 3  # of the file's theorems, and of similar names in other namespaces
_MOST_OF_A_SOURCE = 40
_SHARED_WORD, _NEARNESS = 0.2, 0.15  # beside the share of a statement's symbols that the proof has


class Origin(Enum):
    SPELLING = auto()
    SEARCH = auto()  # a search has used it in this proof
    PROJECT = auto()
    SELECTION = auto()


@dataclass(frozen=True)
class Successor:
    name: str
    origin: Origin


class Successors:
    """For the scripts of one node."""

    def __init__(self, context: HoleContext, answers: Answers, node: Node) -> None:
        self._context = context
        self._answers = answers
        self._node = node
        self._similar: dict[str, list[Declaration]] = {}
        self._proofs: dict[tuple[Node, str], bool] = {}
        self._selected: dict[tuple[str, str], list[Successor]] = {}
        self._used: list[str] = []

    @property
    def met_unknown(self) -> bool:
        return bool(self._similar)

    async def missing_name(self, error: Message) -> str | None:
        """Lean reports `gone.mpr` as one unknown name. What is missing there is `gone`."""
        if (name := names.unknown_name(error.message)) is None or "nvalid field" in error.message:
            return name
        stem = names.without_projections(name)
        exists = stem != name and stem in [each.name for each in await self.similar(stem)]
        return name if exists else stem

    async def similar(self, name: str) -> list[Declaration]:
        if name not in self._similar:
            verifier, state = self._context.lean, self._node.state
            self._similar[name] = await questions.similar_names(verifier, state, name)
        return self._similar[name]

    async def proofs_among(self, candidates: Sequence[str], node: Node) -> list[str]:
        """Those that are theorems or hypotheses at the node, and that a step may use."""
        if new := [name for name in candidates if (node, name) not in self._proofs]:
            tactics = [f"have : (_ : Prop) := @{name}" for name in new]
            steps = await self._context.lean.run(node.state, tactics, RunOptions())
            self._context.usage.tactics += len(steps)
            for name, step in zip(new, steps, strict=True):
                self._proofs[node, name] = step.outcome is Outcome.OPEN
        return [name for name in candidates if self._proofs[node, name]]

    async def note_used(self, proofs: Iterable[str], original: str) -> bool:
        """Remember the lemmas that these proofs add to the original. True if any is new."""
        known = {*_names_in(original), *self._used}
        found = dict.fromkeys(name for text in proofs for name in _names_in(text))
        new = [name for name in found if name not in known and not looks_local(name)]
        lemmas = await self.proofs_among(new[:_MOST_OF_A_SOURCE], self._node)
        self._used += lemmas
        return bool(lemmas)

    async def by_spelling(self, mention: Mention, node: Node) -> list[Successor]:
        """Similar names of hypotheses, and of a namespace that the author or the goal names."""
        alike, space = await self._alike(mention), mention.written.rpartition(".")[0]
        near = [
            name
            for name in alike
            if mention.is_field
            or name.rpartition(".")[0] in ("", space)
            or name.rpartition(".")[0] in _names_in(node.goal)
        ]
        bound = []
        if "." not in mention.name:
            above = _names_in(mention.script.text[: mention.whole.start])
            visible = sorted({*above, *_hypotheses(node)} - {mention.name})
            bound = get_close_matches(mention.name, visible, _LOCAL_NAMES)
        ordered = (*deprecations.successors(mention.name), *near[:1], *bound, *near[1:])
        return [Successor(name, Origin.SPELLING) for name in ordered]

    async def likely(self, mention: Mention, node: Node) -> list[Successor]:
        """Lemmas that a search has used, the file's nearest, and similar names from elsewhere."""
        return [
            *(Successor(name, Origin.SEARCH) for name in self._used),
            *(await self._of_the_file(mention, node))[:_LIKELY],
            *(Successor(name, Origin.SELECTION) for name in (await self._alike(mention))[:_LIKELY]),
        ]

    async def by_meaning(self, mention: Mention, node: Node) -> list[Successor]:
        """The theorems that bear on the node's goal, whatever their names are."""
        # Goals that differ only in their hypotheses share a list, since selection is slow.
        key = mention.name, node.goal.partition("⊢")[2]
        if key not in self._selected:
            self._selected[key] = await self._select(mention, node)
        return self._selected[key]

    async def _alike(self, mention: Mention) -> list[str]:
        similar = await self.similar(mention.name)
        return [each.name for each in similar if names.are_alike(mention.name, each.name)]

    async def _of_the_file(self, mention: Mention, node: Node) -> list[Successor]:
        own = await asyncio.to_thread(indexed, node.state.source.text)
        above = [each for each in own.entries if each.theorem.last_line < self._context.line]
        return _ranked(above[::-1], mention, node)

    async def _select(self, mention: Mention, node: Node) -> list[Successor]:
        """The sources take turns."""
        verifier = self._context.lean
        premises = await self._answers.premises(node)
        laws = (await questions.background(verifier, node.state, ())).lemmas
        texts = await questions.imported_sources(verifier, node.state)
        imported = await asyncio.to_thread(lambda: [e for t in texts for e in indexed(t).entries])
        fitting = sorted(premises.steps, key=lambda step: (not step.closes, -step.relevance))
        selected = (
            [step.name for step in fitting],
            [each.name for each in await self.similar(mention.name)],
            [premise.name for premise in premises.related],
            [] if "." in mention.name else _hypotheses(node)[::-1],
        )
        sources = [
            [Successor(found[0], Origin.PROJECT) for law in laws if (found := NAME.match(law))],
            *([Successor(n, Origin.SELECTION) for n in dict.fromkeys(each)] for each in selected),
            (await self._of_the_file(mention, node))[_LIKELY:],
            _ranked(imported, mention, node),
        ]
        rows = zip_longest(*(source[:_MOST_OF_A_SOURCE] for source in sources))
        return [each for each in chain.from_iterable(rows) if each]


def _names_in(text: str) -> list[str]:
    words = [token.text for token in tokens_of(text) if NAME.fullmatch(token.text)]
    return [names.without_projections(word) for word in words]


def _hypotheses(node: Node) -> list[str]:
    found = " ".join(_HYPOTHESES.findall(node.goal)).split()
    return [name for name in found if NAME.fullmatch(name)]


def _ranked(entries: Sequence[Entry], mention: Mention, node: Node) -> list[Successor]:
    """By the rare symbols that their statements share with the goal and the script."""
    tokens = tokens_of(f"{node.goal}\n{mention.script.text}")
    present, old = set(words_of(token.text for token in tokens)), set(name_words(mention.name))
    counts = Counter(word for entry in entries for word in set(entry.words))

    def score(distance: int, entry: Entry) -> float:
        weights = {w: 1 / math.log(2 + counts[w]) for w in entry.words if not looks_local(w)}
        shared = sum(weight for word, weight in weights.items() if word in present)
        kinship = len(old.intersection([*name_words(entry.theorem.name), *weights]))
        share = shared / (1 + sum(weights.values()))
        return share + _SHARED_WORD * kinship + _NEARNESS / (1 + distance / 4)

    ranked = sorted(enumerate(entries), key=lambda each: -score(*each))
    return [Successor(e.theorem.name, Origin.PROJECT) for _, e in ranked if e.theorem.name]
