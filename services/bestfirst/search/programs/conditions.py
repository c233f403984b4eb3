"""Proves the goals that an induction on a loop leaves, and keeps the steps that it has chosen."""

import math
import re
from collections.abc import Awaitable, Callable, Sequence

from bestfirst.core.contracts.policy import Candidate
from bestfirst.core.contracts.programs import Lemma, Program
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.core.runtime.tasks import first_true
from bestfirst.search import efforts
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Edge, Node
from bestfirst.search.graph.proof import Proof
from bestfirst.search.programs import library
from bestfirst.search.programs.goals import (
    at_one_index,
    has_bits,
    hidden_condition,
    induction_hypothesis,
    is_conjunction,
    named_in,
    naming,
    new_names,
    target,
    unused_name,
)
from bestfirst.search.programs.library import listing

POLICY = "programs"
_DEEPEST = 5
_NOT_ZERO = re.compile(r" : ¬([\w✝]+) = 0$", re.MULTILINE)
_SORTED_ARRAY = re.compile(r"List\.Pairwise .*\.toList", re.DOTALL)
_BY_INDEX = "simp only [List.pairwise_iff_getElem, Array.length_toList, Array.getElem_toList] at *"
_BY_PLACE = "simp only [Array.mem_iff_getElem, forall_exists_index] at *"

Prove = Callable[[Node], Awaitable[bool]]


def _splitting(node: Node) -> list[str]:
    """Tactics that split one turn of a loop by how it ends. The first that works is taken."""
    name, plain = unused_name(node, "turn"), f"split <;> try {library.AFTER_A_TURN}"
    if condition := hidden_condition(node):
        lemmas = f"{name}, ↓reduceIte, pure_bind, Id.run_pure, Id.run_bind"
        return [f"by_cases {name} : {condition} <;> simp only [{lemmas}]", plain]
    if target(node).count("match") > 2:  # the turn's end depends on an inner loop's
        steps = ["split", f"rename_i {name}", f"split at {name}", f"cases {name}"]
        return [" <;> ".join([*steps, f"try {library.AFTER_A_TURN}"]), plain]
    return [plain]


class Conditions:
    def __init__(self, context: HoleContext, program: Program) -> None:
        self._context = context
        self._program = program
        self.effort = 0.0  # of each tactic
        self.chosen: dict[Node, Edge] = {}  # the step that the strategy prefers at each goal

    async def step(self, node: Node, *tactics: str, effort: float | None = None) -> Edge | None:
        """The first of the tactics that works."""
        effort = effort or self.effort
        for tactic in tactics:
            if not node.has_answer(tactic, effort):
                options = RunOptions(effort=effort)
                (result,) = await self._context.lean.run(node.state, [tactic], options)
                self._context.usage.tactics += 1
                self._context.graph.record(
                    node, Candidate(tactic, math.nan, POLICY), result, effort
                )
            if (edge := node.edges[tactic]).worked and node not in edge.children:
                return edge
        return None

    async def through(self, edge: Edge | None, prove: Prove) -> bool:
        """Proves all that a step has left, side by side. The first failure ends the rest."""

        async def fails(child: Node) -> bool:
            return not (child.proved or await prove(child))

        if edge is None:
            return False
        self.chosen.setdefault(edge.node, edge)
        return not await first_true(*map(fails, edge.children))

    async def turn(self, node: Node, lemma: Lemma, otherwise: Prove, depth: int = 0) -> bool:
        """Where the loop goes on, the induction hypothesis leaves the invariant to be proved."""
        if (lemma.use or lemma.rewrites) and (found := induction_hypothesis(node)):
            naming, name = found
            use = f"rw [{name}]\nconv => rhs; rw [{name}]\nclear {name}"
            edge = await self.step(node, naming + (use if lemma.rewrites else f"apply {name}"))
            if edge and not any(child.goal.count("⊢") > 1 for child in edge.children):
                return await self.through(edge, otherwise)
            goes_on = "forIn" in target(node) or named_in(target(node), self._program.recursive)
            may_split = lemma.turn and goes_on and depth < _DEEPEST
            if may_split and (split := await self.step(node, *_splitting(node))):
                return await self.through(
                    split, lambda child: self.turn(child, lemma, otherwise, depth + 1)
                )
        return await otherwise(node)

    async def close(self, node: Node, without: str = "", depth: int = 0) -> bool:
        """By automation, on the goal or on its parts. It does not unfold the function `without`."""
        names = self._definitions(node, without)

        async def close(child: Node) -> bool:
            return await self.close(child, without, depth + 1)

        is_sorted = _SORTED_ARRAY.search(node.goal.partition("⊢")[0]) and not depth
        if is_sorted and (edge := await self.step(node, _BY_INDEX)):
            return await self.through(edge, close)
        hints = library.for_grind(self._program, node.goal)
        opened = [name for name in names if name not in self._program.reducible]
        if has_bits(node) and not depth and await self._bit_by_bit(node):
            return True
        grind, single = f"grind{listing([*opened, *hints])}", at_one_index(node)
        by_place = f"{_BY_PLACE}\n{grind}" if " ∈ " in node.goal and "]!" in node.goal else None
        for closer in filter(
            None, ("assumption", "omega", single and f"{single}\n{grind}", grind, by_place)
        ):
            if not node.proved:
                await self.step(node, closer)
        if node.proved or depth >= _DEEPEST:
            return node.proved
        return await self.through(await self._smaller(node, names), close)

    async def close_at_once(self, node: Node, without: str) -> bool:
        return await self.close(node, without, _DEEPEST)

    async def _smaller(self, node: Node, names: list[str]) -> Edge | None:
        """A step towards goals that automation may manage."""
        tactics = ["refine ⟨?_, ?_⟩"] if is_conjunction(target(node)) else []
        named = naming(node)
        if (found := _NOT_ZERO.search(node.goal)) and f"{found[1]} - 1" in node.goal:
            variable = new_names(node).get(found[1], found[1])
            tactics.append(
                f"{named}\ncases {variable}".strip() if "✝" in found[1] else f"cases {variable}"
            )
        plain = [name for name in names if name not in self._program.recursive]
        tactics += [f"simp_all +zetaDelta{listing(plain)}", "split"]
        may_loop = [f"simp_all{listing(names)}"] if plain != names else []
        may_loop += ["simp_all [← String.toList_inj]"] if "String" in node.goal else []
        return await self.step(node, *tactics) or await self.step(
            node, *may_loop, effort=efforts.BRIEF_TRY
        )

    async def _bit_by_bit(self, node: Node) -> bool:
        """For shifts, masks and casts. Unlike `bv_decide`, it needs no further axiom."""

        async def compare(goal: Node) -> bool:
            if is_conjunction(target(goal)):
                return await self.through(await self.step(goal, "refine ⟨?_, ?_⟩"), compare)
            return bool(await self.step(goal, "ext i hi\nsimp <;> grind")) and goal.proved

        edge = await self.step(node, library.to_bit_vectors(self._program))
        return await (self.through(edge, compare) if edge else compare(node))

    def sketch(self, node: Node, above: Sequence[Node] = ()) -> Proof:
        """The chosen steps, with a `sorry` for each goal that stays open."""
        if node.proved:
            return node.proof
        if node in above or (edge := self.chosen.get(node)) is None:
            return Proof("sorry")
        parts = tuple(self.sketch(child, (*above, node)) for child in edge.children)
        return Proof(edge.tactic, parts)

    def open_goals(self, node: Node, above: Sequence[Node] = ()) -> list[Node]:
        if node.proved or node in above or (edge := self.chosen.get(node)) is None:
            return [] if node.proved else [node]
        return [goal for child in edge.children for goal in self.open_goals(child, (*above, node))]

    def _definitions(self, node: Node, without: str) -> list[str]:
        """Those that the goal names, and all the plain ones if it names any."""
        program = self._program
        named = named_in(node.goal, [*program.recursive, *program.plain])
        named = [name for name in named if name != without]
        return [*named, *(program.helpers if named else ())]
