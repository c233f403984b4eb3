"""Reaches the service for a project: the team's, if `url` names one, or else the warm one."""

import os
from pathlib import Path
from threading import Event

import httpx

from bestfirst.cli.runners import Progress, on_service
from bestfirst.cli.warm.place import Place
from bestfirst.client import Client
from bestfirst.core.contracts.errors import NotFoundError, UnavailableError
from bestfirst.core.contracts.jobs import JobStatus, ProveRequest, Report
from bestfirst.core.settings import Settings

_LOCAL = "http://localhost"
_TRIES = 3  # for a job whose warm service dies


class Connection:
    def __init__(self, settings: Settings, project: Path | None) -> None:
        self._settings = settings
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else None
        self._place = None if settings.url else Place(project)
        if settings.config:  # a service that this process starts gets it too
            os.environ["BESTFIRST_CONFIG"] = str(settings.config.resolve())

    def environment(self, file: Path | None) -> str | None:
        """The warm service has one for each file, and one for other texts in its project."""
        if self._place is None:
            return self._settings.environment
        project = self._place.project
        return str(file.resolve() if file else project) if project else None

    def client(self) -> Client:
        if self._place is None:
            return Client(str(self._settings.url), self._key)
        self._place.ensure()
        return Client(_LOCAL, transport=httpx.HTTPTransport(uds=str(self._place.socket)))

    def async_client(self) -> httpx.AsyncClient:
        """It blocks while the warm service starts."""
        if self._place is None:
            headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
            return httpx.AsyncClient(
                base_url=str(self._settings.url), headers=headers, timeout=None
            )
        self._place.ensure()
        transport = httpx.AsyncHTTPTransport(uds=str(self._place.socket))
        return httpx.AsyncClient(base_url=_LOCAL, transport=transport, timeout=None)

    def run(
        self, request: ProveRequest, show: Progress, stopping: Event
    ) -> tuple[JobStatus, Report]:
        for _ in range(_TRIES - 1 if self._place else 0):
            with self.client() as client:
                try:
                    return on_service(client, request, show, stopping)
                except (UnavailableError, NotFoundError):
                    continue
        with self.client() as client:
            return on_service(client, request, show, stopping)
