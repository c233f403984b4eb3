"""A model writes a proof, repair and search close what fails, and the rest goes back to it."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from bestfirst.core.contracts import planner as wire
from bestfirst.core.contracts.planner import Planner
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.core.runtime.tasks import race
from bestfirst.search import efforts
from bestfirst.search.agent.loop import Agent, Exit
from bestfirst.search.best_first.goals import BestFirst
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node, unscored
from bestfirst.search.planning.consulting import Consulting
from bestfirst.search.planning.decompose import EMPTY_REPLIES, Decompose
from bestfirst.search.planning.plan import Plans
from bestfirst.search.repair.mender import Mender, NewMender
from bestfirst.search.repair.script import Script, as_tactics, as_term
from bestfirst.search.shares import Allowance

_SAMPLES_MENDED = 3  # of a reply's samples, those with the fewest errors
_DRAFTS_BEFORE_NESTING = 2  # that have left the same gap open
_GAP_TURN = (4.0, 0.03)  # in seconds, and its least share of the strategy's work so far
_WIDENINGS = 2  # of a gap that is false


@dataclass(eq=False)
class _Attempt:
    draft: wire.Draft
    mender: Mender
    script: Script
    refusal: str | None = None  # why a proof that Lean ran does not count

    @property
    def open_nodes(self) -> list[Node]:
        sketches = self.mender.sketches[:1]
        return [node for sketch in sketches for _, node in self.mender.open_gaps(sketch)]

    @property
    def distance(self) -> tuple[bool, bool, int]:
        false = any(node.counterexample for node in self.open_nodes)
        return not self.mender.sketches, false, len(self.open_nodes)


class Draft:
    def __init__(
        self,
        context: HoleContext,
        plans: Plans,
        decompose: Decompose,
        best_first: BestFirst,
        consulting: Consulting,
        mender: NewMender,
        agent: Agent,
    ) -> None:
        self._agent = agent
        self._context = context
        self._plans = plans
        self._decompose = decompose
        self._best_first = best_first
        self._consulting = consulting
        self._new_mender = mender
        self._turns: defaultdict[tuple[Node, str], list[wire.Turn]] = defaultdict(list)
        self._attempts: defaultdict[Node, list[_Attempt]] = defaultdict(list)
        self._left_open: Counter[Node] = Counter()

    async def solve(self, node: Node, allowance: Allowance) -> bool:
        """A request with a plan of its own has its models plan, where they can."""
        for planner in self._context.job.planners:
            if planner.profile.drafts and not self._decompose.asks(planner, node):
                await self._work_with(planner, node, allowance)
        return node.proved

    async def _work_with(self, planner: Planner, node: Node, allowance: Allowance) -> None:
        """With tools, if the model calls them. Else its first reply counts as a draft."""
        if node.proved or not self._consulting.may_ask(planner, node):
            return
        if not self._agent.suits(planner, node):
            await self._converse(planner, node, allowance)
        elif await self._agent.solve(planner, node) is Exit.NO_TOOLS:
            self._consulting.count_round(planner, node)
            self._context.job.toolless.add(planner.profile.name)
            await self._converse(planner, node, allowance, self._agent.first_reply)

    def partial_proof(self, node: Node, within: tuple[Node, ...] = ()) -> str | None:
        """The sketch with the most gaps closed, or else the proven steps of the node's plan."""
        best, most = self._plans.of(node).partial_proof, 0
        for attempt in () if best or node in within else self._attempts[node]:
            for sketch in filter(attempt.mender.is_viable, attempt.mender.sketches[:1]):
                gaps = [gap for _, gap in attempt.mender.sketcher.gap_nodes(sketch)]
                texts = {
                    gap: text
                    for gap in gaps
                    if (
                        text := gap.proof.text
                        if gap.proved
                        else self.partial_proof(gap, (*within, node))
                    )
                }
                if node not in gaps and len(texts) >= most:
                    best, most = as_tactics(attempt.mender.filled(sketch, texts)), len(texts)
        return best

    async def _converse(
        self, planner: Planner, node: Node, allowance: Allowance, first: wire.Plan | None = None
    ) -> None:
        turns, empty = self._turns[node, planner.profile.name], 0
        while not node.proved and empty < EMPTY_REPLIES:
            if not (first or self._consulting.may_ask(planner, node)):
                return
            reply, first = first or await self._ask(planner, node, turns, allowance), None
            if reply.steps and not reply.drafts:
                await self._decompose.take_over(planner, node, reply.steps)
                return
            empty = 0 if reply.drafts else empty + 1
            if best := await self._try_all(reply.drafts, planner, node, allowance):
                await self._nest(best, planner, node, allowance)
                turns.append(await self._feedback(best))

    async def _ask(
        self, planner: Planner, node: Node, turns: list[wire.Turn], allowance: Allowance
    ) -> wire.Plan:
        """The search goes on meanwhile, and a proof that it finds ends the request."""
        replies = [wire.Plan()]

        async def ask() -> None:
            query = await self._consulting.query(node)
            query.draft, query.turns = True, list(turns)
            replies.append(await self._consulting.ask(planner, node, query))

        nested = self._consulting.is_nested(node)  # the hole's own goal is searched anyway
        await race(ask(), *([self._best_first.solve(node, allowance)] if nested else []))
        return replies[-1]

    async def _try_all(
        self, drafts: list[wire.Draft], planner: Planner, node: Node, allowance: Allowance
    ) -> _Attempt | None:
        """Gives the one that came closest, unless one has proved the node."""
        attempts = []
        for draft in {draft.proof: draft for draft in drafts}.values():
            mender = self._new_mender(node, as_term(draft.proof))
            attempts.append(attempt := _Attempt(draft, mender, await mender.written()))
            if attempt.script.is_complete and await self._mend(attempt, planner, node, allowance):
                return None
        attempts.sort(key=lambda each: (not each.script.probe.parsed, len(each.script.errors)))
        del attempts[_SAMPLES_MENDED:]
        self._attempts[node] += attempts
        for attempt in attempts:
            if await self._mend(attempt, planner, node, allowance):
                return None
        return min(attempts, key=lambda each: each.distance, default=None)

    async def _mend(
        self, attempt: _Attempt, planner: Planner, node: Node, allowance: Allowance
    ) -> bool:
        mender, parameters = attempt.mender, self._context.parameters
        given = parameters.step_seconds and parameters.step_seconds * parameters.agents
        seconds = given or allowance.growing(*_GAP_TURN)
        await mender.start(allowance, seconds)
        for level in range(_WIDENINGS + 1):
            if level == len(mender.sketches) and not await mender.widen(allowance):
                break
            sketch = mender.sketches[level]
            if text := await mender.close(sketch, allowance, seconds, every_gap=not level):
                await self._submit(attempt, text, planner, node)
            if node.proved or mender.is_viable(sketch):
                break
        return node.proved

    async def _nest(
        self, attempt: _Attempt, planner: Planner, node: Node, allowance: Allowance
    ) -> None:
        """A gap that the model has not got round is put to it as a goal of its own."""
        gaps = attempt.open_nodes
        self._left_open.update(set(gaps))
        if gaps and attempt.mender.is_viable(sketch := attempt.mender.sketches[0]):
            for gap in gaps:
                if self._left_open[gap] >= _DRAFTS_BEFORE_NESTING:
                    await self._consulting.descend(gap, node, allowance)
            if text := await attempt.mender.finished(sketch):
                await self._submit(attempt, text, planner, node)

    async def _submit(self, attempt: _Attempt, text: str, planner: Planner, node: Node) -> None:
        """It runs as any step does, so it cannot use an axiom, or the theorem itself."""
        context, tactic = self._context, as_tactics(text)
        options = RunOptions(effort=efforts.WHOLE_PROOF, errors=True)
        (step,) = await context.lean.run(node.state, [tactic], options)
        context.graph.record(node, unscored(tactic, planner.profile.name), step)
        attempt.refusal = step.error

    async def _feedback(self, attempt: _Attempt) -> wire.Turn:
        mender, script = attempt.mender, attempt.script
        for error in script.errors:
            await mender.sketcher.similar_to(error)
        turn = wire.Turn(reply=attempt.draft.reply, proof=script.text, errors=script.errors)
        turn.real_names, turn.refusal = mender.sketcher.similar, attempt.refusal
        for sketch in mender.sketches[:1]:
            nodes = [node for _, node in mender.sketcher.gap_nodes(sketch)]
            turn.sketch = mender.filled(sketch, {n: n.proof.text for n in nodes if n.proved})
            turn.gaps = [self._describe(node) for node in dict.fromkeys(nodes) if not node.proved]
        return turn

    def _describe(self, node: Node) -> wire.OpenGap:
        stuck = self._best_first.stuck(node)[0]
        return wire.OpenGap(
            goal=node.goal,
            counterexample=node.counterexample,
            stuck=None if stuck is node else stuck.goal,
        )
