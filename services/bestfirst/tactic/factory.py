"""Makes the policy that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bestfirst.core.policy import Policy
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy


@asynccontextmanager
async def open_policy(settings: Settings) -> AsyncIterator[Policy]:
    yield BuiltinPolicy()
