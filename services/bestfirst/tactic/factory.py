"""Makes the policy that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from bestfirst.core.policy import Policy
from bestfirst.core.settings import Settings
from bestfirst.tactic.builtin.policy import BuiltinPolicy
from bestfirst.tactic.mix import MixedPolicy
from bestfirst.tactic.models.backends import open_sampler
from bestfirst.tactic.models.policy import ModelPolicy


@asynccontextmanager
async def open_policy(settings: Settings) -> AsyncIterator[Policy]:
    if settings.chosen_backend == "builtin":
        yield BuiltinPolicy()
        return
    async with AsyncExitStack() as stack:
        sampler = await stack.enter_async_context(open_sampler(settings))
        policy: Policy = await stack.enter_async_context(aclosing(ModelPolicy(sampler, settings)))
        if settings.mix:
            mixed = MixedPolicy(policy, BuiltinPolicy(), settings)
            policy = await stack.enter_async_context(aclosing(mixed))
        yield policy
