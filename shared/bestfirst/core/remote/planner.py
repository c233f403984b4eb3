"""Planners over HTTP."""

from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, TypeAdapter

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.planner import Plan, Planner, PlannerProfile, PlanQuery
from bestfirst.core.remote.service_client import ServiceClient
from bestfirst.core.remote.serving import answer

_PROFILES = TypeAdapter(list[PlannerProfile])


class _Call(BaseModel):
    planner: str
    query: PlanQuery


def planner_routes(planners: list[Planner]) -> APIRouter:
    router = APIRouter(prefix="/internal", include_in_schema=False)
    by_name = {planner.profile.name: planner for planner in planners}

    @router.post("/planners")
    async def profiles() -> list[PlannerProfile]:
        return [planner.profile for planner in planners]

    @router.post("/plan")
    async def plan(call: _Call, request: Request) -> Response:
        if call.planner not in by_name:
            raise UnavailableError("The planner service no longer has it.")
        return await answer(request, by_name[call.planner].plan(call.query))

    return router


@dataclass(frozen=True)
class RemotePlanner:
    profile: PlannerProfile
    _service: ServiceClient

    async def plan(self, query: PlanQuery) -> Plan:
        call = _Call(planner=self.profile.name, query=query)
        return Plan.model_validate_json(await self._service.call("plan", call))


async def remote_planners(service: ServiceClient) -> list[Planner]:
    profiles = _PROFILES.validate_json(await service.call("planners", {}))
    return [RemotePlanner(profile, service) for profile in profiles]
