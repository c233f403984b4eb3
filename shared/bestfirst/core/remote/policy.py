"""A policy over HTTP."""

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from bestfirst.core.contracts.errors import OutageError
from bestfirst.core.contracts.policy import Policy, PolicyProfile, Proposal, Query
from bestfirst.core.remote.service_client import ServiceClient
from bestfirst.core.remote.serving import answer


class _Reply(BaseModel):
    profile: PolicyProfile  # it changes with the checkpoint
    proposal: Proposal


def policy_routes(policy: Policy) -> APIRouter:
    router = APIRouter(prefix="/internal", include_in_schema=False)

    @router.post("/profile")
    async def profile() -> PolicyProfile:
        return policy.profile

    @router.post("/propose")
    async def propose(query: Query, request: Request) -> Response:
        async def work() -> _Reply:
            return _Reply(proposal=await policy.propose(query), profile=policy.profile)

        return await answer(request, work())

    return router


class RemotePolicy:
    def __init__(self, service: ServiceClient) -> None:
        self._service = service
        self._profile: PolicyProfile | None = None

    async def connect(self) -> None:
        self._profile = PolicyProfile.model_validate_json(await self._service.call("profile", {}))

    @property
    def profile(self) -> PolicyProfile:
        if self._profile is None:
            raise OutageError("The tactic service has not answered yet.")
        return self._profile

    async def propose(self, query: Query) -> Proposal:
        reply = _Reply.model_validate_json(await self._service.call("propose", query))
        self._profile = reply.profile
        return reply.proposal
