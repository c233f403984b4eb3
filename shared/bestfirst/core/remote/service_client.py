"""Calls one of our services: finds its pods, chooses among them, and waits out their restarts."""

import asyncio
import random
import socket
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import httpx
from pydantic import HttpUrl
from pydantic_core import from_json, to_json

from bestfirst.core.contracts.errors import (
    BadRequestError,
    ConflictError,
    OutageError,
    UnavailableError,
)
from bestfirst.core.runtime import meter
from bestfirst.core.runtime.connections import Connections
from bestfirst.core.runtime.logs import JOB_HEADER, current_job
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256

_LOOK_UP_SECONDS = 10
_SHUN_SECONDS = 3
_PAUSE_SECONDS = 0.2
_BUSY = 429
_ERRORS = {409: ConflictError, 422: BadRequestError}


class ServiceClient:
    """Every call is a recipe that any pod can follow, so it is always safe to send again."""

    def __init__(self, name: str, urls: Sequence[HttpUrl], settings: Settings) -> None:
        self._name = name
        self._urls = [httpx.URL(str(url).rstrip("/")) for url in urls]
        self._settings = settings
        self._connections = Connections(settings.service_token)
        self._pods: dict[str, str] = {}  # the `Host` for each address
        self._looked_up_at = -float("inf")
        self._running: Counter[str] = Counter()
        self._shunned_until: dict[str, float] = {}
        self._counted_until = 0.0
        self.outage_seconds = 0.0  # for which callers have found no pod at all

    async def aclose(self) -> None:
        await self._connections.aclose()

    async def call(self, operation: str, body: object, affinity: str = "") -> bytes:
        """Calls with the same `affinity` go to the same pod, while that is up and has room."""
        content, deadline = to_json(body), None
        while True:
            start, busy, cause = time.monotonic(), False, "its name has no address"
            for pod, host in await self._in_order(affinity):
                try:
                    reply = await self._post(pod, host, operation, content)
                except httpx.TransportError as error:
                    self._shunned_until[pod] = time.monotonic() + _SHUN_SECONDS
                    cause = type(error).__name__
                    continue
                if reply.status_code != _BUSY:
                    return self._content(reply)
                busy = True
            if not busy:
                self._looked_up_at = -float("inf")
                self._count_outage(start, time.monotonic() + _PAUSE_SECONDS)
                deadline = deadline or time.monotonic() + self._settings.service_seconds
                if time.monotonic() > deadline:
                    raise OutageError(f"The {self._name} service cannot be reached: {cause}.")
            await asyncio.sleep(_PAUSE_SECONDS * random.uniform(0.8, 1))

    async def _post(self, pod: str, host: str, operation: str, content: bytes) -> httpx.Response:
        headers = {"Host": host, "Content-Type": "application/json", JOB_HEADER: current_job.get()}
        self._running[pod] += 1
        try:
            path = f"/internal/{operation}"
            return await self._connections.post(pod, path, content=content, headers=headers)
        finally:
            self._running[pod] -= 1

    def _content(self, reply: httpx.Response) -> bytes:
        if reply.is_success:
            for kind, seconds in from_json(reply.headers.get(meter.HEADER, "{}")).items():
                meter.record(kind, seconds)
            return reply.content
        if reply.status_code == 401:
            raise OutageError(f"The {self._name} service refuses our token (service_token).")
        try:
            detail = reply.json()["detail"]
        except (ValueError, KeyError):
            raise OutageError(f"The {self._name} service answered {reply.status_code}.") from None
        raise _ERRORS.get(reply.status_code, UnavailableError)(detail)

    def _count_outage(self, start: float, end: float) -> None:
        self.outage_seconds += max(0, end - max(start, self._counted_until))
        self._counted_until = max(end, self._counted_until)

    async def _in_order(self, affinity: str) -> list[tuple[str, str]]:
        if time.monotonic() > self._looked_up_at + _LOOK_UP_SECONDS:
            found = [pod for url in self._urls for pod in (await _pods_of(url)).items()]
            self._pods, self._looked_up_at = dict(found), time.monotonic()
        now, salt = time.monotonic(), affinity or str(random.random())

        def rank(pod: tuple[str, str]) -> tuple[bool, int, str]:
            load = self._running[pod[0]] // self._settings.workers
            return self._shunned_until.get(pod[0], 0) > now, load, sha256(salt + pod[0])

        return sorted(self._pods.items(), key=rank)


async def _pods_of(url: httpx.URL) -> dict[str, str]:
    """A headless Kubernetes service, or a scaled Compose one, has an address for each pod."""
    host = url.netloc.decode()
    if url.scheme == "https":  # its certificate names the host
        return {str(url): host}
    with suppress(OSError):
        loop = asyncio.get_running_loop()
        found = await loop.getaddrinfo(url.host, None, type=socket.SOCK_STREAM)
        return {str(url.copy_with(host=str(entry[4][0]))): host for entry in found}
    return {}
