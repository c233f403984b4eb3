"""The work on one hole, from its goals to a candidate proof or a counterexample."""

from dataclasses import replace

from bestfirst.core.contracts import jobs
from bestfirst.core.contracts.jobs import Hole, HoleStatus, StepStatus
from bestfirst.core.contracts.verifier import BrokenProof, OpenHole, Source, State, how_to_allow
from bestfirst.core.lean_style import Style
from bestfirst.search.agent.insertion import Addition
from bestfirst.search.best_first.rules import RuleSearch
from bestfirst.search.context import HoleContext, JobContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.graph.proof import for_each_goal
from bestfirst.search.polish.polisher import Polisher, closes
from bestfirst.search.programs.conditions import POLICY as PROGRAMS
from bestfirst.search.scheduler import Exit, run_strategies
from bestfirst.search.shares import Share, now
from bestfirst.search.strategies import Strategies
from bestfirst.search.stuck import distinct_goals

_CHEAP_SECONDS = 2  # at most, for one round of cheap tactics
_NO_VALUE = "No value was found under which the holes that depend on it could be proved."
_GUESSED = "Lean guessed the measure, and another may do: name it with `termination_by`."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class HoleWork:
    def __init__(
        self,
        job: JobContext,
        source: Source,
        index: int,
        opened: OpenHole,
        broken: BrokenProof | None = None,
        refusal: str | None = None,
    ) -> None:
        self._context = HoleContext(job, line=opened.line, broken=broken, refusal=refusal)
        self._strategies = Strategies(self._context, opened, self._solve_other)
        self.addition: Addition | None = None  # that its proof needs above its command
        self.exit: Exit | None = None  # of its last search
        self.whole_proof: str | None = None  # with its lemmas inside, wherever they go later
        self._index = index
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
        self.report.plan, self.report.model_steps = self._context.steps, self._context.model_steps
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
            self.report.plan, self.report.found_by = search.report.plan, search.report.found_by

    async def try_stored(self, proof: str) -> None:
        """An earlier job's proof of this hole."""
        if all([await closes(self._context.lean, root.state, proof) for root in self.roots]):
            self._context.usage.cache_hits += 1
            self.report.found_by, self.whole_proof = ["cache"], proof
            self.report.status, self.report.proof = HoleStatus.FOUND, proof

    async def try_cheap(self, deadline: float, floor: float) -> None:
        """Runs only the rules' steps whose priority reaches `floor`."""
        with Share().paying() as whole:
            allowance = replace(whole, deadline=deadline).next(_CHEAP_SECONDS)
            for root in self.roots:
                if isinstance(search := self._strategies.best_first.search_of(root), RuleSearch):
                    await search.run(allowance, floor)

    async def solve(self, deadline: float) -> None:
        """Leaves the hole `found`, `not_proved` or `refuted`."""
        if self.opened.is_data:
            self.report.status = HoleStatus.NOT_PROVED
            self.report.reason = self._context.refusal or _NO_VALUE
            return
        for root in self.roots:
            if not root.proved:
                await self._search(root, deadline)
            if not root.proved:
                await self._give_up(root)
                return
        await self._write_proof()

    async def _search(self, root: Node, deadline: float) -> None:
        strategies = self._strategies
        try:
            self.exit = await run_strategies(strategies.table(), root, deadline)
            with Share().paying() as allowance:
                await strategies.repair.conclude(root, replace(allowance, deadline=deadline))
        finally:
            strategies.plans[0].close()
            await strategies.best_first.aclose()

    async def _solve_other(
        self, source: Source, hole: OpenHole, broken: BrokenProof | None, seconds: float
    ) -> Hole:
        """Searches a lemma of a reasoning model's, in that model's working file."""
        work = HoleWork(self._context.job.without_models(), source, 0, hole, broken)
        await work.solve(now() + seconds)
        return work.report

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
        self.whole_proof = None if self.addition else self.report.proof
        self.report.lemmas = [*self.addition.declarations] if self.addition else []
        edges = [edge for root in self.roots for edge in root.proof_edges()]
        self.report.found_by = sorted({edge.candidate.policy for edge in edges})
        if self.report.repair and context.broken:
            style = Style.of(self.roots[0].state.source.text)
            written = self._strategies.repair.replacement(context.broken, self.report.proof, style)
            self.report.repair.replacement = written
        self.report.status = HoleStatus.FOUND

    def reopen(self) -> None:
        """After the final check has refused its proof. `solve` then looks for another."""
        self._context = replace(self._context, steps=[], refusal=self.report.reason)
        self._strategies = Strategies(self._context, self.opened, self._solve_other)
        self.addition, self.report.lemmas = None, []
        self.report.status, self.report.reason = HoleStatus.SEARCHING, None
        self.report.plan = self._context.steps
        for root in self.roots:
            self.graph.retract(root)

    async def _polish(self, root: Node) -> str:
        strategies = self._strategies
        if (added := strategies.agent.addition) and added.proof == root.proof.tactic:
            self.addition = added
            return added.proof
        if root.proof.tactic in strategies.repair.scripts:
            return root.proof.tactic
        kept = strategies.best_first.hints.kept
        proof = await Polisher(self._context.lean, root.state, root.proof, kept).polish()
        for plans in strategies.plans:
            plans.of(root).mark_used(proof)
        if self.exit:  # a cheap round's proof is found again sooner than it is looked up
            await strategies.cached.share(root, proof)
        return proof.text

    async def _give_up(self, root: Node) -> None:
        strategies, report, job = self._strategies, self.report, self._context.job
        if self.exit is Exit.EXHAUSTED:  # perhaps before its test was due
            await strategies.refute.test(root)
        report.status, report.open_goals, report.open_steps = HoleStatus.NOT_PROVED, [], []
        if root.counterexample is None:
            if len(self.roots) == 1:
                guessed = (
                    strategies.plans[1].of(root).partial_proof_about(await self._own_names(root))
                )
                drafted = strategies.agent.partial_proof or strategies.draft.partial_proof(root)
                report.partial_proof = drafted or strategies.programs.partial_proof(root) or guessed
            stuck = strategies.programs.stuck(root) or strategies.best_first.stuck(root)
            for node, steps in distinct_goals(root, [*strategies.repair.stuck, *stuck]):
                report.open_goals.append(node.goal)
                report.open_steps.append(steps)
            report.reason = self._why_not(exhausted=self.exit is Exit.EXHAUSTED)
            if job.sampling and job.sampling.asked and not job.usage.model_calls:
                job.sampling.note_failure("The model answered no request in the job's time.")
        else:
            await self._report_false(root, strategies.refute.cases[root])
        if self.opened.guessed_measure and report.status is HoleStatus.NOT_PROVED:
            report.counterexample, report.reason = None, f"{_GUESSED} {report.reason}"

    async def _own_names(self, root: Node) -> list[str]:
        """The project's definitions that the goal depends on."""
        outline = await self._strategies.best_first.answers.outline(root)
        return (
            [each.name for each in outline.definitions if each.in_project or each.own]
            if outline
            else []
        )

    def _why_not(self, *, exhausted: bool) -> str:
        if self._context.refusal:
            reason = f"{self._context.refusal} No other proof was found."
        elif exhausted:
            reason = "The search ran out of passes, or of tactics to try."
        else:
            reason = "The search ran out of time (budget.seconds, budget.hole_seconds)."
        steps = self._context.steps
        proven = sum(step.status is StepStatus.PROVEN for step in steps)
        reason += f" It tried {_counted(self.graph.tactics, 'tactic')}"
        reason += f" on {_counted(len(self.graph.nodes), 'goal')}"
        reason += f", and proved {proven} of {_counted(len(steps), 'lemma')}." if steps else "."
        if wanted := [s for s in steps if s.status is StepStatus.STUCK and s.planner == PROGRAMS]:
            reason += f" The lemma `{wanted[0].statement.split()[1]}` passed its tests, and would"
            reason += " give the goal, but was not proven."
        if said := self._strategies.agent.last_words:
            reason += f" The reasoning model gave up, and said (unchecked): {said}"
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
        verifier = self._context.job.services.verifier
        if whole := await verifier.refute(root.state.source, self._index, cases):
            report.status, report.reason = HoleStatus.REFUTED, f"Counterexample: {whole.values}"
            report.counterexample, report.refutation = whole.values, whole.refutation
            report.axioms = whole.axioms
