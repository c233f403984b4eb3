"""A search context whose verifier, planners and cache are all in this process."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from bestfirst.cli.caches import open_cache
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.settings import Settings
from bestfirst.planner.factory import open_planners
from bestfirst.search.context import Context
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.service import LeanVerifier


@asynccontextmanager
async def open_local(
    settings: Settings, environments: Environments, policy: Policy
) -> AsyncIterator[tuple[Context, LeanVerifier]]:
    async with AsyncExitStack() as stack:
        verifier, enter = LeanVerifier(settings, environments), stack.enter_async_context
        stack.push_async_callback(verifier.close)
        planners, cache = await enter(open_planners(settings)), await enter(open_cache(settings))
        yield Context(verifier, policy, planners, cache), verifier
