"""A node's plan as it stands: its `have` steps, and the main goal under those that are proven."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Edge, Node, unscored
from bestfirst.search.graph.proof import LEMMA, Proof
from bestfirst.search.refute import Refute

_LONGEST_ERROR = 1500


def _under(steps: Sequence[Edge]) -> str | None:
    """The proven steps, and then a `sorry`."""
    proof = Proof("sorry")
    for edge in reversed(steps):
        proof = Proof(edge.tactic, (proof, edge.children[1].proof))
    return proof.text if steps else None


@dataclass(eq=False)
class Failure:
    """A step, or the main goal, that did not work out."""

    step: PlanStep | None
    stuck: list[Node]  # the goals that its search was left with
    proven: int  # how many steps were proven by then
    errors: list[str] | None = None  # Lean's, once a model has needed them


class Plan:
    """A proven step is never taken back."""

    def __init__(self, context: HoleContext, refute: Refute, root: Node) -> None:
        self._context = context
        self._refute = refute
        self._links: list[tuple[PlanStep, Edge]] = []
        self._signatures: dict[str, PlanStep] = {}
        self._names: list[str] = []
        self._hints: dict[str, str] = {}  # the proofs that steps came with
        self.root = self.main = root
        self.queue: list[PlanStep] = []  # the steps still to be tried
        self.failures: dict[str | None, Failure] = {}  # by the step's statement, oldest first

    @property
    def proven(self) -> list[str]:
        return [step.statement for step, _ in self._links]

    @property
    def partial_proof(self) -> str | None:
        return _under([edge for _, edge in self._links])

    def partial_proof_about(self, names: Sequence[str]) -> str | None:
        """Only the steps that speak of one of these definitions, and the steps before those."""
        words = {name.rpartition(".")[2] for name in names}
        edges = [edge for _, edge in self._links]
        while edges and words.isdisjoint(re.findall(r"[\w'!?]+", edges[-1].tactic)):
            edges.pop()
        return _under(edges)

    async def replace_queue(self, texts: list[str], planner: str) -> None:
        """Steps that are proven already are left out."""
        reads = await questions.read_steps(self._context.lean, self.main.state, texts)
        for step in self.queue:
            step.status = StepStatus.DROPPED
        self.queue = []
        for text, read in zip(texts, reads, strict=True):
            if read.error:
                step = PlanStep(statement=text, planner=planner, reason=read.error[:_LONGEST_ERROR])
                self._context.steps.append(step)
            elif known := self._signatures.get(key := " ".join(read.signature.split())):
                if known.status is StepStatus.PROVEN or any(known is other for other in self.queue):
                    continue
                step = known
                step.status, step.reason = StepStatus.PENDING, None
            else:
                statement = f"have {self._name(read.name)} {read.signature}"
                step = self._signatures[key] = PlanStep(statement=statement, planner=planner)
                self._context.steps.append(step)
            if read.proof:
                self._hints[step.statement] = read.proof
            self.queue.append(step)

    async def open(self, step: PlanStep) -> Edge | None:
        """State the step below the main goal. The edge's second child is then the step's own goal.

        None if Lean rejects the step, or finds a counterexample. `step.reason` then says so.
        """
        context = self._context
        if step.reason:
            step.status = StepStatus.REJECTED
            return None
        tactic = step.statement + LEMMA
        (result,) = await context.lean.run(self.main.state, [tactic], RunOptions(errors=True))
        edge = context.graph.record(self.main, unscored(tactic, step.planner), result)
        if len(edge.children) != 2:
            reason = result.error or "The statement leaves something undetermined. Give its types."
            step.status, step.reason = StepStatus.REJECTED, reason[:_LONGEST_ERROR]
            return None
        node = edge.children[1]
        if hint := self._hints.pop(step.statement, None):
            (result,) = await context.lean.run(node.state, [hint], RunOptions())
            context.graph.record(node, unscored(hint, step.planner), result)
        proven = [statement.split()[1] for statement in self.proven]
        if not node.proved and await self._refute.test(node, ignored=proven):
            step.status, step.reason = StepStatus.FALSE, f"Counterexample: {node.counterexample}"
            return None
        step.status = StepStatus.PROVING
        return edge

    def extend(self, step: PlanStep, edge: Edge) -> None:
        step.status, step.proof = StepStatus.PROVEN, edge.children[1].proof.text
        self._links.append((step, edge))
        self.main = edge.children[0]

    def note_failure(self, step: PlanStep | None, stuck: list[Node]) -> None:
        key = step.statement if step else None
        self.failures.pop(key, None)
        self.failures[key] = Failure(step, stuck, len(self._links))

    def mark_used(self, proof: Proof) -> None:
        used = set(self.root.proof_edges())
        while proof.is_lemma:
            for step, edge in self._links:
                if edge in used and edge.tactic.split()[1] == proof.tactic.split()[1]:  # by name
                    step.used, step.proof = True, proof.parts[1].text
            proof = proof.parts[0]

    def _name(self, wanted: str | None) -> str:
        """A step must not hide a hypothesis or another step."""
        lines = self.root.goal.split("\n")
        taken = {*self._names, *(name for line in lines for name in line.split(" : ")[0].split())}
        options = [wanted or "", *(f"step{number}" for number in range(1, len(taken) + 2))]
        self._names.append(next(name for name in options if name and name not in taken))
        return self._names[-1]


class Plans:
    """The plan of each node."""

    def __init__(self, context: HoleContext, refute: Refute) -> None:
        self._context = context
        self._refute = refute
        self._plans: dict[Node, Plan] = {}

    def of(self, node: Node) -> Plan:
        if node not in self._plans:
            self._plans[node] = Plan(self._context, self._refute, node)
        return self._plans[node]

    def close(self) -> None:
        """Give each step that is still waiting its last status."""
        for step in self._context.steps:
            if step.status is StepStatus.PENDING:
                step.status = StepStatus.DROPPED
            elif step.status is StepStatus.PROVING:
                step.status, step.reason = StepStatus.STUCK, "The search ended first."
