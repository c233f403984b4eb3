"""The work on one hole, from its goals to a candidate proof or a counterexample."""

import asyncio
from dataclasses import dataclass

from bestfirst.core.contracts.jobs import Hole, HoleStatus, ProveRequest
from bestfirst.core.contracts.verifier import OpenHole, Source, State, how_to_allow
from bestfirst.core.runtime.tasks import race
from bestfirst.search.advice import Adviser, Planning
from bestfirst.search.chain import Chain
from bestfirst.search.context import Context
from bestfirst.search.graph import Graph
from bestfirst.search.plan import PLAIN_SHARE, PlanLoop
from bestfirst.search.polish import Polisher, closes
from bestfirst.search.proof import for_each_goal
from bestfirst.search.refute import QUICK_CASES, THOROUGH_CASES, Refuter
from bestfirst.search.subgoals import Sharing

_OPEN_GOALS_SHOWN = 3
_TEST_AFTER_SECONDS = 0.2  # most holes are closed sooner than they could be tested
# A search that has hardly begun has not stalled: it may have waited for Lean or for the model.
_STALL_TACTICS = 60
_PLAIN_TURNS = 4
_GUESSED = "Lean guessed the measure, and another may do: name it with `termination_by`."


@dataclass(frozen=True)
class Brief:
    """What the holes of one job share."""

    request: ProveRequest
    source: Source
    context: Context
    sharing: Sharing
    planning: Planning


class HoleWork:
    def __init__(self, brief: Brief, index: int, opened: OpenHole) -> None:
        self._brief = brief
        self._index = index
        self.graph = Graph()
        self._opened = opened
        self._refusal: str | None = None
        self.roots = [
            self.graph.node(goal, State(brief.source, at), opened.keys.get(at))
            for at, goal in opened.goals.items()
        ]
        reason = opened.unsearchable if opened.selected else "Not selected by `only`."
        self.selected, self.unused = opened.selected, opened.unused
        self.report = Hole(
            **opened.model_dump(include={"name", "line", "column", "end_line", "end_column"}),
            goal="\n\n".join(opened.goals.values()),
            status=HoleStatus.SKIPPED if reason else HoleStatus.SEARCHING,
            reason=reason,
        )

    async def solve(self, seconds: float, stored: str | None) -> None:
        """Leaves the hole `found`, `not_proved` or `refuted`."""
        brief, report = self._brief, self.report
        verifier = brief.context.verifier
        if stored and all([await closes(verifier, root.state, stored) for root in self.roots]):
            brief.context.usage.cache_hits += 1
            report.status, report.proof = HoleStatus.FOUND, stored
            return
        clock = asyncio.get_running_loop().time
        deadline = clock() + seconds
        chains = [
            Chain(brief.context, brief.sharing, self.graph, r, report.plan) for r in self.roots
        ]
        for chain in chains:
            refuter = Refuter(verifier, chain.root.node.state)
            left = deadline - clock()
            await race(self._prove(chain, left), self._refute(refuter, left))
            if not chain.root.node.proved:
                if chain.root.search.exhausted:  # perhaps before its tests were due
                    await refuter.test(QUICK_CASES)
                if not await refuter.report(report, self._index):
                    self._give_up(chain)
                if self._opened.guessed_measure:
                    report.counterexample = None
                    report.reason = f"{_GUESSED} {report.reason}"
                return
        proofs = []
        for chain in chains:
            root = chain.root.node
            proofs.append(await Polisher(verifier, root.state, root.proof).polish())
            chain.mark_used(proofs[-1])
            if chain.proven:  # the root was proved from above, and not by its own search
                await chain.root.share(proofs[-1])
        report.proof = for_each_goal([proof.text for proof in proofs])
        report.status = HoleStatus.FOUND

    def reopen(self) -> None:
        """After the final check has refused its proof. `solve` then looks for another."""
        self._refusal = self.report.reason
        self.report.status, self.report.reason, self.report.plan = HoleStatus.SEARCHING, None, []
        for root in self.roots:
            self.graph.retract(root)

    async def _prove(self, chain: Chain, seconds: float) -> None:
        brief, request = self._brief, self._brief.request
        if not (request.plan or brief.planning.planners):
            await chain.root.attack(seconds)
            return
        lines = brief.source.text.split("\n")[: self.report.line]
        adviser = Adviser(brief.context, brief.planning, chain, "\n".join(lines))
        loop = PlanLoop(chain, adviser, seconds, request.budget.step_seconds)
        if request.planner == "auto" and not request.plan:
            for _ in range(_PLAIN_TURNS):
                await chain.root.attack(seconds * PLAIN_SHARE)
                if sum(len(node.edges) for node in self.graph.nodes.values()) >= _STALL_TACTICS:
                    break
            adviser.note(None, chain.root.search.stuck())
        await loop.run(request.plan)

    async def _refute(self, refuter: Refuter, seconds: float) -> bool:
        await asyncio.sleep(_TEST_AFTER_SECONDS)
        if await refuter.test(QUICK_CASES):
            return True
        await asyncio.sleep(seconds * PLAIN_SHARE)
        return await refuter.test(THOROUGH_CASES)

    def _give_up(self, chain: Chain) -> None:
        search, report = chain.root.search, self.report
        report.status = HoleStatus.NOT_PROVED
        report.partial_proof = chain.partial_proof if len(self.roots) == 1 else None
        report.open_goals = [node.goal for node in search.stuck()[:_OPEN_GOALS_SHOWN]]
        report.reason = (
            "The search ran out of passes, or of tactics to try."
            if search.exhausted
            else "The search ran out of time (budget.seconds, budget.hole_seconds)."
        )
        if self._refusal:
            report.reason = f"{self._refusal} No other proof was found."
        for axiom in sorted(self.graph.refused_axioms):
            report.reason += f" Some steps rest on a further axiom. {how_to_allow(axiom)}"
