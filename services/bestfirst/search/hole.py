"""The work on one hole, from its goals to a candidate proof or a counterexample."""

from bestfirst.core.contracts import jobs
from bestfirst.core.contracts.jobs import Hole, HoleStatus, StepStatus
from bestfirst.core.contracts.verifier import BrokenProof, OpenHole, Source, State, how_to_allow
from bestfirst.core.lean_style import Style
from bestfirst.core.runtime.tasks import race
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Graph, Node
from bestfirst.search.graph.proof import for_each_goal
from bestfirst.search.polish.polisher import Polisher, closes
from bestfirst.search.repair.hints import Hints
from bestfirst.search.schedule import TimeBudget
from bestfirst.search.strategies.best_first import BestFirst
from bestfirst.search.strategies.cached import CachedSearch
from bestfirst.search.strategies.draft import Draft
from bestfirst.search.strategies.plan import Plans
from bestfirst.search.strategies.refute import Refute
from bestfirst.search.strategies.repair import Repair
from bestfirst.search.strategies.strategy import Portfolio

_OPEN_GOALS_SHOWN = 3
_NO_VALUE = "No value was found under which the holes that depend on it could be proved."
_GUESSED = "Lean guessed the measure, and another may do: name it with `termination_by`."


class HoleWork:
    def __init__(
        self,
        context: Context,
        source: Source,
        index: int,
        opened: OpenHole,
        broken: BrokenProof | None = None,
        refusal: str | None = None,
    ) -> None:
        """`refusal` is why the final check refused an earlier search's proof."""
        self._context = context.for_hole(Graph(), opened.line, broken)
        self._index = index
        self._refusal = refusal
        self.source = source
        self.opened = opened
        self.graph = self._context.graph
        self.roots = [
            self.graph.node(goal, State(source, at), opened.keys.get(at))
            for at, goal in opened.goals.items()
        ]
        reason = opened.unsearchable if opened.selected else jobs.NOT_SELECTED
        self.report = Hole(
            **opened.model_dump(include={"name", "line", "column", "end_line", "end_column"}),
            goal="\n\n".join(opened.goals.values()),
            status=HoleStatus.SKIPPED if reason else HoleStatus.SEARCHING,
            reason=reason,
        )
        self.report.plan = self._context.steps
        if broken:
            self.report.column = broken.column
            self.report.end_line, self.report.end_column = broken.end
            self.report.repair = jobs.Repair(original=broken.text, error=broken.error)

    @property
    def is_open(self) -> bool:
        return self.report.status is HoleStatus.SEARCHING

    def accept(self, proof: str, search: "HoleWork | None" = None) -> None:
        """A proof that was found in a copy of the text, where the data that it needs is filled."""
        self.report.status, self.report.proof = HoleStatus.FOUND, proof
        if search:
            self._context, self._index = search._context, search._index
            self.graph, self.roots = search.graph, search.roots
            self.report.plan = search.report.plan

    async def try_stored(self, proof: str) -> None:
        """An earlier job's proof of this hole."""
        if all([await closes(self._context.verifier, root.state, proof) for root in self.roots]):
            self._context.usage.cache_hits += 1
            self.report.status, self.report.proof = HoleStatus.FOUND, proof

    async def try_cheap(self, budget: TimeBudget, floor: float) -> None:
        """With one agent, and only the steps whose priority reaches `floor`."""
        for root in self.roots:
            await self._context.use(BestFirst).search_of(root).run(budget, 1, floor)

    async def solve(self, budget: TimeBudget) -> None:
        """Leaves the hole `found`, `not_proved` or `refuted`."""
        context = self._context
        context.spent_before.update(context.usage.lean_seconds)
        if self.opened.is_data:
            self.report.status, self.report.reason = (
                HoleStatus.NOT_PROVED,
                self._refusal or _NO_VALUE,
            )
            return
        for root in self.roots:
            try:
                if not root.proved:
                    strategies = context.use(Portfolio), context.use(Refute)
                    await race(*(strategy.solve(root, budget) for strategy in strategies))
            finally:
                context.use(Plans).close()
            if not root.proved:
                await self._give_up(root, budget)
                return
        await self._write_proof()

    async def stop(self) -> None:
        """After its search was cut short. A proof that it had found by then is kept."""
        if self.roots and all(root.proved for root in self.roots) and not self.opened.needs:
            await self._write_proof()
        else:
            self.report.status, self.report.reason = (
                HoleStatus.NOT_PROVED,
                "The search was stopped.",
            )

    async def _write_proof(self) -> None:
        context = self._context
        self.report.proof = for_each_goal([await self._polish(root) for root in self.roots])
        if self.report.repair and context.broken:
            style = Style.of(self.roots[0].state.source.text)
            written = context.use(Repair).replacement(context.broken, self.report.proof, style)
            self.report.repair.replacement = written
        self.report.status = HoleStatus.FOUND

    def reopen(self) -> None:
        """After the final check has refused its proof. `solve` then looks for another."""
        self._refusal = self.report.reason
        self._context = self._context.for_hole(self.graph, self.opened.line, self._context.broken)
        self.report.status, self.report.reason = HoleStatus.SEARCHING, None
        self.report.plan = self._context.steps
        for root in self.roots:
            self.graph.retract(root)

    async def _polish(self, root: Node) -> str:
        context = self._context
        if root.proof.tactic in context.use(Repair).scripts:
            return root.proof.tactic
        kept = context.use(Hints).kept
        proof = await Polisher(context.verifier, root.state, root.proof, kept).polish()
        plan = context.use(Plans).of(root)
        plan.mark_used(proof)
        if plan.proven:  # the root was proved from above, and not by its own search
            await context.use(CachedSearch).share(root, proof)
        return proof.text

    async def _give_up(self, root: Node, budget: TimeBudget) -> None:
        context, report = self._context, self.report
        search, refute = context.use(BestFirst).search_of(root), context.use(Refute)
        if search.exhausted:  # perhaps before its test was due
            await refute.test(root, budget)
        report.status = HoleStatus.NOT_PROVED
        if root.counterexample is None:
            if len(self.roots) == 1:
                report.partial_proof = context.use(Draft).partial_proof(root)
            report.open_goals = [node.goal for node in search.stuck()[:_OPEN_GOALS_SHOWN]]
            report.reason = self._why_not(exhausted=search.exhausted)
        else:
            await self._report_false(root, refute.cases[root])
        if self.opened.guessed_measure and report.status is HoleStatus.NOT_PROVED:
            report.counterexample, report.reason = None, f"{_GUESSED} {report.reason}"

    def _why_not(self, *, exhausted: bool) -> str:
        if self._refusal:
            reason = f"{self._refusal} No other proof was found."
        elif exhausted:
            reason = "The search ran out of passes, or of tactics to try."
        else:
            reason = "The search ran out of time (budget.seconds, budget.hole_seconds)."
        steps = self._context.steps
        proven = sum(step.status is StepStatus.PROVEN for step in steps)
        reason += f" It tried {self.graph.tactics:,} tactics on {len(self.graph.nodes):,} goals"
        reason += f", and proved {proven} of {len(steps)} lemmas." if steps else "."
        for axiom in sorted(self.graph.refused_axioms):
            reason += f" Some steps rest on a further axiom. {how_to_allow(axiom)}"
        return reason

    async def _report_false(self, root: Node, cases: int) -> None:
        """Only a false declaration is `refuted`. A false goal inside one can be a wrong turn."""
        report = self.report
        report.counterexample = root.counterexample
        report.reason = f"This goal is false: {root.counterexample}"
        if root.state.source.urgent:  # an editor asks about this goal, and needs no verdict
            return
        if whole := await self._context.verifier.refute(root.state.source, self._index, cases):
            report.status, report.reason = HoleStatus.REFUTED, f"Counterexample: {whole.values}"
            report.counterexample, report.refutation = whole.values, whole.refutation
            report.axioms = whole.axioms
