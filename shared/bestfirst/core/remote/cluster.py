"""The other services, as an API or a search worker sees them."""

from bestfirst.core.contracts.planner import Planner
from bestfirst.core.remote.planner import remote_planners
from bestfirst.core.remote.policy import RemotePolicy
from bestfirst.core.remote.service_client import ServiceClient
from bestfirst.core.remote.verifier import RemoteVerifier
from bestfirst.core.settings import Settings


class Cluster:
    def __init__(self, settings: Settings, lane: str = "") -> None:
        verifiers = ServiceClient("verifier", settings.verifier_service, settings)
        checkers = ServiceClient("checker", settings.checker_service, settings)
        tactics = ServiceClient("tactic", settings.tactic_service, settings)
        self._planners = ServiceClient("planner", settings.planner_service, settings)
        self._searching = [verifiers, tactics, self._planners]
        self._all = [*self._searching, checkers]
        apart = checkers if settings.checker_service else None
        self.verifier = RemoteVerifier(verifiers, apart, lane)
        self.policy = RemotePolicy(tactics)

    async def connect(self) -> None:
        await self.verifier.connect()
        await self.policy.connect()

    async def planners(self) -> list[Planner]:
        return await remote_planners(self._planners)

    def outage_seconds(self) -> float:
        """Of the services that a search waits for."""
        return sum(service.outage_seconds for service in self._searching)

    async def aclose(self) -> None:
        for service in self._all:
            await service.aclose()
