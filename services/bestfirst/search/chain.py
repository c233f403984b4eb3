"""A plan as it stands: its steps, and the main goal under those that are proven."""

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.search.context import Context
from bestfirst.search.graph import Edge, Graph, Node, unscored
from bestfirst.search.proof import LEMMA, Proof
from bestfirst.search.refute import QUICK_CASES
from bestfirst.search.subgoals import Sharing, Subgoal

_LONGEST_ERROR = 1500


class Chain:
    """`steps` is what the job shows. A proven step is never taken back."""

    def __init__(
        self, context: Context, sharing: Sharing, graph: Graph, root: Node, steps: list[PlanStep]
    ) -> None:
        self._context = context
        self._sharing = sharing
        self._graph = graph
        self._subgoals: dict[Node, Subgoal] = {}
        self._links: list[tuple[PlanStep, Edge]] = []
        self._signatures: dict[str, PlanStep] = {}
        self._names: list[str] = []
        self._hints: dict[str, str] = {}  # the proofs that steps came with
        self.steps = steps
        self.root = self.main = self._subgoal(root)

    @property
    def proven(self) -> list[str]:
        return [step.statement for step, _ in self._links]

    @property
    def partial_proof(self) -> str | None:
        proof = Proof("sorry")
        for _, edge in reversed(self._links):
            proof = Proof(edge.tactic, (proof, edge.children[1].proof))
        return proof.text if self._links else None

    async def propose(self, texts: list[str], planner: str) -> list[PlanStep]:
        """The steps to work on. Those that are proven already are left out."""
        found: list[PlanStep] = []
        reads = await questions.read_steps(self._context.verifier, self.main.node.state, texts)
        for text, read in zip(texts, reads, strict=True):
            if read.error:
                step = PlanStep(statement=text, planner=planner, reason=read.error[:_LONGEST_ERROR])
                self.steps.append(step)
            elif known := self._signatures.get(key := " ".join(read.signature.split())):
                if known.status is StepStatus.PROVEN or any(known is other for other in found):
                    continue
                step = known
                step.status, step.reason = StepStatus.PENDING, None
            else:
                statement = f"have {self._name(read.name)} {read.signature}"
                step = self._signatures[key] = PlanStep(statement=statement, planner=planner)
                self.steps.append(step)
            if read.proof:
                self._hints[step.statement] = read.proof
            found.append(step)
        return found

    async def open(self, step: PlanStep) -> tuple[Edge, Subgoal] | None:
        """None if Lean rejects the step, or finds a counterexample. `step.reason` then says so."""
        verifier, main = self._context.verifier, self.main.node
        if step.reason:
            step.status = StepStatus.REJECTED
            return None
        tactic = step.statement + LEMMA
        (result,) = await verifier.run(main.state, [tactic], RunOptions(errors=True))
        edge = self._graph.record(main, unscored(tactic, step.planner), result)
        if len(edge.children) != 2:
            reason = result.error or "The statement leaves something undetermined. Give its types."
            step.status, step.reason = StepStatus.REJECTED, reason[:_LONGEST_ERROR]
            return None
        node = edge.children[1]
        if hint := self._hints.pop(step.statement, None):
            (result,) = await verifier.run(node.state, [hint], RunOptions())
            self._graph.record(node, unscored(hint, step.planner), result)
        proven = [statement.split()[1] for statement in self.proven]
        if not node.proved and (
            found := await questions.counterexample(
                verifier, node.state, QUICK_CASES, ignored=proven
            )
        ):
            step.status, step.reason = StepStatus.FALSE, f"Counterexample: {found.values}"
            return None
        step.status = StepStatus.PROVING
        return edge, self._subgoal(node)

    def extend(self, step: PlanStep, edge: Edge) -> None:
        step.status, step.proof = StepStatus.PROVEN, edge.children[1].proof.text
        self._links.append((step, edge))
        self.main = self._subgoal(edge.children[0])

    def mark_used(self, proof: Proof) -> None:
        while proof.is_lemma:
            for step, edge in self._links:
                if edge.tactic == proof.tactic:
                    step.used, step.proof = True, proof.parts[1].text
            proof = proof.parts[0]

    def _subgoal(self, node: Node) -> Subgoal:
        if node not in self._subgoals:
            self._subgoals[node] = Subgoal(self._context, self._sharing, self._graph, node)
        return self._subgoals[node]

    def _name(self, wanted: str | None) -> str:
        """A step must not hide a hypothesis or another step."""
        lines = self.root.node.goal.split("\n")
        taken = {*self._names, *(name for line in lines for name in line.split(" : ")[0].split())}
        options = [wanted or "", *(f"step{number}" for number in range(1, len(taken) + 2))]
        self._names.append(next(name for name in options if name and name not in taken))
        return self._names[-1]
