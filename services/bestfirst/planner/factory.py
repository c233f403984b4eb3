"""Makes the planners that the settings ask for, in the order in which they take their turns."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from bestfirst.core.contracts.planner import Planner
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.builtin import BuiltinPlanner


@asynccontextmanager
async def open_planners(settings: PlannerSettings) -> AsyncIterator[list[Planner]]:
    async with AsyncExitStack() as stack:
        models: list[Planner] = []
        # Their SDK is slow to import.
        if settings.drafter_url:
            from bestfirst.planner.whole_proof import WholeProofModel

            models.append(await stack.enter_async_context(aclosing(WholeProofModel(settings))))
        if settings.planner_url:
            from bestfirst.planner.model import ModelPlanner

            models.append(await stack.enter_async_context(aclosing(ModelPlanner(settings))))
        yield [*models, BuiltinPlanner()]
