"""The interface of whatever continues a prompt. It knows nothing of Lean."""

import asyncio
import random
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import Field

from bestfirst.core.contracts.errors import UnavailableError

# Rounding can leave a certain token slightly above zero.
LogProbability = Annotated[float, Field(le=1e-3, allow_inf_nan=False)]


class RefusedError(UnavailableError):
    """The model is up and will not take this request, so repeating it is useless."""


class PromptTooLongError(RefusedError):
    pass


@dataclass(frozen=True)
class Request:
    prompt: str
    count: int  # 1 at temperature 0
    temperature: float
    seed: int
    max_tokens: int
    stop: tuple[str, ...] = ()
    urgent: bool = False

    def seeds(self) -> list[int]:
        """One for each sample, in the range that every server takes.

        Counting up from `seed` would give neighbouring seeds most of their samples in common.
        """
        source = random.Random(self.seed)
        return [source.randrange(1, 2**31) for _ in range(self.count)]


@dataclass(frozen=True)
class Sample:
    text: str
    logprobs: list[float]  # of each token, before temperature
    complete: bool  # false if it ran into the token limit


class Sampler(Protocol):
    @property
    def name(self) -> str: ...

    async def sample(self, request: Request) -> list[Sample]:
        """Every failure is an `UnavailableError`."""


async def all_samples(calls: Iterable[Coroutine[Any, Any, Sample]]) -> list[Sample]:
    """Run the calls side by side. The first failure ends the others."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(call) for call in calls]
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [task.result() for task in tasks]
