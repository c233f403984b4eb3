"""A job's tokens for reasoning models, shared by the holes that ask at once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

_MOST_FOR_A_REQUEST = 0.5  # of what is free, so that other holes can ask meanwhile
_ENOUGH = 32_000  # a request waits for the others to end rather than start with less
_TOKENS_PER_SECOND = 200  # assumed of a request that is cut off, and so reports nothing


@dataclass
class Grant:
    most: int
    used: int | None = None


class TokenBudget:
    def __init__(self, limit: int = 0) -> None:
        self.left = limit  # that is not spent
        self._granted = 0
        self._returned = asyncio.Event()

    @asynccontextmanager
    async def grant(self, prompt: int) -> AsyncIterator[Grant]:
        """Sets tokens aside for one request. The caller notes in it how many were `used`."""
        while self._granted and self.left - self._granted < _ENOUGH:
            self._returned.clear()
            await self._returned.wait()
        free = max(self.left - self._granted, 0)
        grant = Grant(min(free, max(int(free * _MOST_FOR_A_REQUEST), _ENOUGH)))
        self._granted += grant.most
        start = time.monotonic()
        try:
            yield grant
        finally:
            assumed = min(prompt + int((time.monotonic() - start) * _TOKENS_PER_SECOND), grant.most)
            self.left -= assumed if grant.used is None else grant.used
            self._granted -= grant.most
            self._returned.set()
