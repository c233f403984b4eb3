"""Looks for a counterexample to a hole, and has Lean check the negation."""

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import Hole, HoleStatus
from bestfirst.core.contracts.verifier import State, Verifier

QUICK_CASES = 300
THOROUGH_CASES = 6000


class Refuter:
    def __init__(self, verifier: Verifier, state: State) -> None:
        self._verifier = verifier
        self._state = state
        self._cases = 0
        self._found: questions.Counterexample | None = None

    async def test(self, cases: int) -> bool:
        """True if Lean has confirmed that the hole's goal is false."""
        if self._found is None and cases > self._cases:
            found = await questions.counterexample(self._verifier, self._state, cases)
            self._cases, self._found = cases, found
        return self._found is not None

    async def report(self, hole: Hole, index: int) -> bool:
        """Only a false declaration is `refuted`. A false goal inside one can be a wrong turn."""
        if self._found is None:
            return False
        verifier, state = self._verifier, self._state
        hole.status, hole.counterexample = HoleStatus.NOT_PROVED, self._found.values
        hole.reason = f"This goal is false: {self._found.values}"
        if whole := await verifier.refute(state.source, index, self._cases):
            hole.status, hole.reason = HoleStatus.REFUTED, f"Counterexample: {whole.values}"
            hole.counterexample, hole.refutation = whole.values, whole.refutation
            hole.axioms = whole.axioms
        return True
