"""A job's requests to the step model. None of them holds a core."""

import asyncio
from collections.abc import Callable

from bestfirst.core.contracts.jobs import Usage
from bestfirst.core.contracts.policy import Candidate, Policy, Query


class Sampling:
    def __init__(self, model: Policy, usage: Usage, warn: Callable[[str | None], None]) -> None:
        self.window = model.profile.concurrency  # the most requests in flight
        self.asked = 0
        self.merit = 0.0  # grows with the goals that its steps close, in any hole
        self._model = model
        self._usage = usage
        self._warn = warn
        self._slots = asyncio.Semaphore(self.window)
        self._has_warned = False

    async def sample(self, query: Query) -> list[Candidate]:
        async with self._slots:
            self.asked += 1
            proposal = await self._model.propose(query)
        self._usage.expansions += 1
        self._usage.model_calls += proposal.model_calls
        self._usage.tokens += proposal.tokens
        self._warn(proposal.warning)
        return proposal.candidates

    def note_failure(self, cause: str) -> None:
        """A job reports only the first."""
        if not self._has_warned:
            self._warn(f"The model's steps are missing at some goals. {cause}")
        self._has_warned = True
