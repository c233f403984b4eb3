"""A prover whose verifier, policy, planners and cache are all in this process."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import TYPE_CHECKING

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.runtime.memory_cache import MemoryCache
from bestfirst.core.settings import Settings
from bestfirst.planner.factory import open_planners
from bestfirst.search.context import Services
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier

if TYPE_CHECKING:
    from bestfirst.core.store.checkpoints import Registry


@asynccontextmanager
async def open_local(
    settings: Settings, environments: Environments, registry: "Registry | None" = None
) -> AsyncIterator[tuple[Services, LeanVerifier]]:
    """The `registry` has the trained models that a request may name."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        policy: Policy = BuiltinPolicy()
        if registry or settings.chosen_backend != "builtin":
            from bestfirst.tactic.factory import open_policy  # it is slow to import

            policy = await enter(open_policy(settings, registry))
        verifier = LeanVerifier(settings, environments)
        stack.push_async_callback(verifier.close)
        planners, cache = await enter(open_planners(settings)), await enter(_open_cache(settings))
        yield (
            Services(
                verifier,
                policy,
                planners,
                cache,
                build_progress=lambda: environments.build_progress,
            ),
            verifier,
        )


@asynccontextmanager
async def _open_cache(settings: Settings) -> AsyncIterator[SubgoalCache]:
    if settings.redis_url is None:
        yield MemoryCache(settings.subgoal_seconds)
        return
    from bestfirst.core.remote.redis_cache import RedisCache  # a laptop need not pay for the import

    url = settings.redis_url.get_secret_value()
    async with aclosing(RedisCache(url, settings.subgoal_seconds)) as cache:
        yield cache
