"""Makes the planners that the settings ask for, in the order in which they take their turns."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from bestfirst.core.contracts.planner import Planner
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.planner.builtin import BuiltinPlanner


@asynccontextmanager
async def open_planners(settings: PlannerSettings) -> AsyncIterator[list[Planner]]:
    if settings.planner_url is None:
        yield [BuiltinPlanner()]
        return
    from bestfirst.planner.model import ModelPlanner  # its SDK is slow to import

    async with aclosing(ModelPlanner(settings)) as model:
        yield [model, BuiltinPlanner()]
