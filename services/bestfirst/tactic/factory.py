"""Makes the policy that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.policy import Policy
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.tactic.models.backends import open_sampler
from bestfirst.tactic.models.policy import ModelPolicy
from bestfirst.tactic.switch import SwitchingPolicy


@asynccontextmanager
async def open_policy(
    settings: Settings, registry: Registry | None = None
) -> AsyncIterator[Policy]:
    if settings.follow_run and not registry:
        raise SetupError("follow_run needs the registry's database (database_url).")
    async with AsyncExitStack() as stack:
        enter, sampler, model = stack.enter_async_context, None, None
        if settings.chosen_backend != "builtin":
            sampler = await enter(open_sampler(settings))
            model = await enter(aclosing(ModelPolicy(sampler, settings)))
        switch = await enter(aclosing(SwitchingPolicy(model, sampler, registry, settings)))
        if settings.follow_run:
            await switch.catch_up(settings.follow_run)
            await enter(background(switch.follow(settings.follow_run)))
        yield switch
