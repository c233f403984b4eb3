"""Proves a goal about a program: unfold it down to its loops, and prove a lemma about each."""

import re
from functools import partial

from bestfirst.core.contracts import programs
from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.programs import Lemma, LoopCall, Program
from bestfirst.search.best_first.goals import GoalSearch
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.graph.proof import LEMMA
from bestfirst.search.programs import library
from bestfirst.search.programs.conditions import POLICY, Conditions
from bestfirst.search.programs.goals import (
    about_loops,
    has_bits,
    induction_hypothesis,
    named_in,
    naming,
    target,
)
from bestfirst.search.shares import Allowance

# For each round: a tactic's effort, and the seconds for tests and for the search of a stuck goal.
_ROUNDS = ((0.16, 3.0, 0.0), (0.4, 6.0, 2.5))
_LATER_WEIGHT, _LIGHT_WEIGHT = 1.2, 0.3
_MOST_CALLS = 3
_MOST_SPLITS = 3
_MOST_UNFOLDINGS = 2
_DEEPEST_NESTING = 2
_SPLIT = "split <;> try simp only [Id.run_pure]"
_ALONG_A_RANGE = re.compile(r"forIn \(List\.range |foldl\b.*\(List\.range ", re.DOTALL)
_EQUALS_A_TEST = re.compile(r"\.(all|any) fun")
_UNPROVEN = "It passed its tests, and the search found no proof."


class Programs:
    def __init__(self, context: HoleContext, search: GoalSearch) -> None:
        self._context = context
        self._search = search
        self._proofs: dict[Node, _Attempt] = {}

    async def solve(self, node: Node, allowance: Allowance) -> None:
        wanted = (*library.WANTED, *library.BITS)
        program = await programs.program(self._context.lean, node.state, wanted)
        if not (program.is_program or has_bits(node)):
            return
        if not program.plain:  # the rules' inductions suit a goal that is about recursions alone
            allowance.share.weight = _LIGHT_WEIGHT
        attempt = self._proofs[node] = _Attempt(self._context, self._search, program, allowance)
        for attempt.conditions.effort, attempt.test_seconds, attempt.search_seconds in _ROUNDS:
            if await attempt.prove(node):
                return
            allowance.share.weight = min(allowance.share.weight, _LATER_WEIGHT)
        if attempt.main and attempt.main is not node:
            await self._search.solve(attempt.main, allowance)

    def partial_proof(self, node: Node) -> str | None:
        """The proof with a `sorry` where a tested lemma could not be proven, if one could not."""
        attempt = self._proofs.get(node)
        return attempt.conditions.sketch(node).text if attempt and attempt.unproven else None

    def stuck(self, node: Node) -> list[Node]:
        """The goals of those `sorry`s."""
        attempt = self._proofs.get(node)
        return attempt.conditions.open_goals(node) if attempt and attempt.unproven else []


class _Attempt:
    def __init__(
        self, context: HoleContext, search: GoalSearch, program: Program, allowance: Allowance
    ) -> None:
        self._context = context
        self._search = search
        self._program = program
        self._allowance = allowance
        self._found: dict[tuple[Node, int | str], list[Lemma]] = {}
        self.conditions = Conditions(context, program)
        self.test_seconds = self.search_seconds = 0.0
        self.main: Node | None = None  # the goal in normal form, under the proven lemmas
        self.unproven: dict[str, PlanStep] = {}

    async def prove(self, node: Node) -> bool:
        node = await self._after(node, _introducing(node))
        for _ in range(_MOST_UNFOLDINGS):  # a hypothesis waits until the target no longer uses it
            if node is (node := await self._after(node, library.normalising(self._program))):
                break
        if _EQUALS_A_TEST.search(target(node)):
            steps = f"rw [Bool.eq_iff_iff]\n{library.normalising(self._program)}"
            node = await self._after(node, steps)
        if _ALONG_A_RANGE.search(node.goal):
            node = await self._after(node, library.COUNTING)
        if not node.proved:
            self.main = await self._under_contracts(node)
            if self.main is not node and await self.conditions.close(self.main):
                return True
            node = self.main
        return node.proved or await self._cases(node, nesting=0)

    async def _after(self, node: Node, tactic: str | None) -> Node:
        """The goal that the tactic leaves, or the same one."""
        edge = await self.conditions.step(node, tactic) if tactic and not node.proved else None
        if edge is None or len(edge.children) != 1:
            return node
        self.conditions.chosen[node] = edge
        return edge.children[0]

    async def _under_contracts(self, node: Node) -> Node:
        if not self._program.recursive:
            return node
        if not self._found.get(key := (node, "contracts")):
            self._found[key] = await programs.contracts(
                self._context.lean, node.state, self.test_seconds
            )
        for lemma in self._found[key]:
            edge = await self.conditions.step(node, lemma.statement + LEMMA)
            if edge and len(edge.children) == 2 and await self._induct(edge.children[1], lemma, 9):
                self.conditions.chosen[node], node = edge, edge.children[0]
                if lemma.rewrites and await self._by_rewriting(node, lemma):
                    break
        return node

    async def _by_rewriting(self, node: Node, lemma: Lemma) -> bool:
        """Such a lemma matches its own result, so automation must not have it."""
        rewrite, unfold = f"rw [{lemma.name}]", f"try {lemma.turn}"
        for steps in ([rewrite], [f"conv => rhs; {rewrite}"], [rewrite, f"conv => rhs; {rewrite}"]):
            edge = await self.conditions.step(
                node, "\n".join([unfold, *steps, f"clear {lemma.name}"])
            )
            if await self.conditions.through(edge, self.conditions.close):
                return True
        return False

    async def _cases(self, node: Node, nesting: int, splits: int = 0) -> bool:
        """A loop under an `if` or a `match` runs only in that case, so cases come first."""
        calls = (await programs.program(self._context.lean, node.state)).calls
        if not calls:
            return not nesting and await self._close(node, _DEEPEST_NESTING)
        may_split = splits < _MOST_SPLITS and _branches_before(node, calls[0])
        if may_split and (edge := await self.conditions.step(node, _SPLIT)):
            return await self.conditions.through(
                edge, lambda child: self._case(child, nesting, splits + 1)
            )
        node = await self._after(node, naming(node))
        for index, call in enumerate(calls[:_MOST_CALLS]):
            if await self._loop(node, index, call, nesting):
                return True
        if nesting:
            return False
        general = await programs.generalized(self._context.lean, node.state)
        return await self._by_lemmas(node, general, 9) or await self._close(node, _DEEPEST_NESTING)

    async def _case(self, node: Node, nesting: int, splits: int) -> bool:
        return await self._cases(node, nesting, splits) or (
            bool(nesting) and await self._close(node, _DEEPEST_NESTING)
        )

    async def _loop(self, node: Node, index: int, call: LoopCall, nesting: int) -> bool:
        if not self._found.get((node, index)):
            self._found[node, index] = await programs.invariants(
                self._context.lean, node.state, index, self.test_seconds
            )
        if await self._by_lemmas(node, self._found[node, index], nesting, is_tested=True):
            return True
        direct = Lemma(name=call.name, signature="", induction=f"fun_induction {call.text}")
        return call.on_variables and await self._induct(node, direct, nesting)

    async def _by_lemmas(
        self, node: Node, lemmas: list[Lemma], nesting: int, *, is_tested: bool = False
    ) -> bool:
        """The goal is proved from a lemma first, since that is the cheaper half."""
        conditions = self.conditions
        for lemma in lemmas:
            edge = await conditions.step(node, lemma.statement + LEMMA)
            if not (edge and lemma.use and len(edge.children) == 2):
                continue
            main, own = edge.children
            start = await conditions.step(main, lemma.use)
            if not await conditions.through(start, partial(self._close, nesting=_DEEPEST_NESTING)):
                continue
            if is_tested and not (nesting or self.unproven):
                conditions.chosen[node] = edge
                self._note(lemma)
            if await self._induct(own, lemma, nesting):
                if step := self.unproven.pop(lemma.statement, None):
                    self._context.steps.remove(step)
                return True
        return False

    async def _induct(self, node: Node, lemma: Lemma, nesting: int) -> bool:
        conditions = self.conditions
        head = re.match(r"fun_induction @?(\S+)", lemma.induction)
        close = partial(self._close, nesting=nesting, without=head[1] if head else "")

        async def case(child: Node) -> bool:
            if lemma.turn and induction_hypothesis(child):
                child = await self._after(child, lemma.turn)
            return child.proved or await conditions.turn(child, lemma, close)

        stale = about_loops(node) if lemma.signature else []
        clearing = f"clear {' '.join(stale)}\n" * bool(stale)
        return node.proved or await conditions.through(
            await conditions.step(node, clearing + lemma.induction), case
        )

    async def _close(self, node: Node, nesting: int, without: str = "") -> bool:
        """A goal that stays open may be about an inner loop."""
        may_nest = nesting + 1 < _DEEPEST_NESTING and _has_inner_loop(node, self._program, without)
        if may_nest and await self.conditions.close_at_once(node, without):
            return True
        if may_nest and await self._cases(node, nesting + 1):
            return True
        if await self.conditions.close(node, without):
            return True
        return bool(self.search_seconds) and await self._search.solve(
            node, self._allowance.next(self.search_seconds)
        )

    def _note(self, lemma: Lemma) -> None:
        step = PlanStep(
            statement=lemma.statement, planner=POLICY, status=StepStatus.STUCK, reason=_UNPROVEN
        )
        self.unproven[lemma.statement] = step
        self._context.steps.append(step)


def _introducing(node: Node) -> str | None:
    return "intros" if node.goal.rpartition("⊢")[2].lstrip().startswith("∀") else None


def _branches_before(node: Node, call: LoopCall) -> bool:
    """Whether the call stands in a branch of an `if` or a `match`.

    The `match` on an early `return` counts too, since a lemma cannot restate it.
    """
    before, found, _ = " ".join(target(node).split()).partition(call.text[:40])
    is_matched = not call.is_own and "match " in before
    return bool(found and (is_matched or re.search(r"\b(then|else) |\| [^|]* => ", before)))


def _has_inner_loop(node: Node, program: Program, outer: str) -> bool:
    others = [name for name in program.recursive if name != outer]
    return bool(named_in(node.goal, others)) or "forIn" in node.goal or "foldl" in node.goal
