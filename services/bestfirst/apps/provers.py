"""The one way in which an application opens a prover, and follows a job on it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Protocol

from rich.console import Console

from bestfirst.apps.warm.place import Place
from bestfirst.core.contracts.errors import BestfirstError, NotFoundError, UnavailableError
from bestfirst.core.contracts.jobs import Job, ProveRequest
from bestfirst.core.contracts.verifier import Verification
from bestfirst.core.settings import Settings

if TYPE_CHECKING:
    import httpx

    from bestfirst.client import Client

_REFRESH_SECONDS = 0.5
_WARM_TRIES = 3  # for a job whose warm service dies


class Service(Protocol):
    """The calls of the Python client that a prover in this process has too."""

    def submit(self, request: ProveRequest) -> Job: ...

    def job(self, job_id: str, wait: float = 0) -> Job: ...

    def stop(self, job_id: str) -> Job: ...

    def cancel(self, job_id: str) -> Job: ...

    def verify(
        self, source: str, *, environment: str | None = None, allow_axioms: Sequence[str] = ()
    ) -> Verification: ...


class Where(Enum):
    IN_PROCESS = auto()
    WARM = auto()  # the project's warm service, or the team's if the `url` setting names one


@dataclass(frozen=True)
class Remote:
    """A team's service, or a warm one."""

    url: str = "http://localhost"
    key: str | None = None
    place: Place | None = None

    @classmethod
    def at(cls, url: str, settings: Settings) -> "Remote":
        return cls(url, settings.api_key.get_secret_value().strip() if settings.api_key else None)

    @classmethod
    def warm(cls, settings: Settings, project: Path | None) -> "Remote":
        if settings.url:
            return cls.at(str(settings.url), settings)
        return cls(place=Place.of(project, settings.config))

    def client(self) -> "Client":
        import httpx  # a prover in this process does not wait for it

        from bestfirst.client import Client

        socket = httpx.HTTPTransport(uds=str(self.place.address)) if self.place else None
        return Client(self.url, self.key, transport=socket)

    def async_client(self) -> "httpx.AsyncClient":
        import httpx

        socket = httpx.AsyncHTTPTransport(uds=str(self.place.address)) if self.place else None
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        return httpx.AsyncClient(base_url=self.url, headers=headers, transport=socket, timeout=None)


@dataclass(frozen=True)
class Prover:
    service: Service
    named: str | None = None  # the environment that the user chose
    by_file: bool = False  # it has an environment for each of a project's files instead
    place: Place | None = None  # of a warm service, which starts with the first job

    def environment(self, file: Path) -> str | None:
        return str(file) if self.by_file else self.named

    def prove(self, request: ProveRequest, watch: Callable[[Job], None], stopping: Event) -> Job:
        """Once `stopping` is set, the job ends with the proofs that it has.

        `watch` sees the job as it goes on. Whatever ends this call early cancels the job.
        """
        for _ in range(_WARM_TRIES - 1 if self.place else 0):
            with suppress(UnavailableError, NotFoundError):
                return self._follow(request, watch, stopping)
        return self._follow(request, watch, stopping)

    def _follow(self, request: ProveRequest, watch: Callable[[Job], None], stopping: Event) -> Job:
        if self.place:
            self.place.ensure()
        job, stopped = self.service.submit(request), False
        with self._tie(job):
            try:
                while not job.status.finished:
                    if stopping.is_set() and not stopped:
                        job, stopped = self.service.stop(job.id), True
                    else:
                        job = self.service.job(job.id, _REFRESH_SECONDS)
                    watch(job)
            finally:
                if not (job.status.finished or self.place):
                    with suppress(BestfirstError):
                        self.service.cancel(job.id)
        return job

    def _tie(self, job: Job) -> AbstractContextManager[object]:
        return self.place.tie(job.id) if self.place else nullcontext()


@contextmanager
def open_prover(
    settings: Settings,
    console: Console,
    where: Where | str,
    *,
    project: Path | None = None,
    environment: str | None = None,
) -> Iterator[Prover]:
    """`where` may be a service's address. With no `project`, the settings list the projects."""
    if where is Where.IN_PROCESS:
        from bestfirst.verifier.environments.by_file import FileEnvironments
        from bestfirst.verifier.environments.registry import (
            prepare_environments,  # these are slow to import
        )
        from bestfirst.wiring.in_process import in_process

        by_file = bool(project and not environment)
        environments = (
            FileEnvironments(settings, console, project)
            if by_file
            else prepare_environments(settings, console, early=True)
        )
        with in_process(settings, environments) as service:
            yield Prover(service, environment, by_file)
        return
    if isinstance(where, str):
        remote = Remote.at(where, settings)
    else:
        remote, environment = Remote.warm(settings, project), settings.environment
    with remote.client() as client:
        yield Prover(client, environment, bool(remote.place and project), remote.place)
