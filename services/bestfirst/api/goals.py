"""`/goal`, for the `bestfirst` tactic."""

import asyncio
from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request

from bestfirst.core.contracts.suggestions import GoalReply, GoalRequest
from bestfirst.core.runtime.access import owner_of
from bestfirst.core.runtime.http import while_connected


def goal_routes(prove: Callable[[GoalRequest, str], Awaitable[GoalReply]], most: int) -> APIRouter:
    router, room = APIRouter(tags=["editors"]), asyncio.Semaphore(most)

    @router.post("/goal")
    async def goal(body: GoalRequest, request: Request) -> GoalReply:
        """Search the goal of one `sorry`. The proof has not been through the final check."""

        async def in_turn() -> GoalReply:
            async with room:
                return await prove(body, owner_of(request))

        return await while_connected(request, in_turn())

    return router
