"""The warm service's own process: `python -m bestfirst.apps.warm.service FOLDER`."""

import asyncio
import shutil
import socket
import sys
import time
from pathlib import Path

from fastapi import APIRouter, Request
from rich.console import Console
from starlette.types import ASGIApp, Receive, Scope, Send

from bestfirst.apps.warm.place import Place
from bestfirst.core.contracts.errors import BadRequestError, BestfirstError, ProjectError
from bestfirst.core.runtime.garbage import collect_rarely
from bestfirst.core.runtime.http import while_connected
from bestfirst.core.runtime.logs import configure_logs
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings, load_settings
from bestfirst.core.store.jobs import JobStore
from bestfirst.verifier.environments.by_file import FileEnvironments
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.isolated import hide_memory
from bestfirst.wiring.embedded import embedded
from bestfirst.wiring.http_server import Server

_LONGEST_JOB_SECONDS = 30 * 86400


class Activity:
    """Counts the requests under way. A client that waits for a job always has one."""

    def __init__(self) -> None:
        self._open = 0
        self._last = time.monotonic()

    def __call__(self, app: ASGIApp) -> ASGIApp:
        async def counted(scope: Scope, receive: Receive, send: Send) -> None:
            self._open += 1
            try:
                await app(scope, receive, send)
            finally:
                self._open, self._last = self._open - 1, time.monotonic()

        return counted

    async def until_idle(self, seconds: float) -> None:
        left = seconds
        while left > 0:
            await asyncio.sleep(left)
            left = seconds if self._open else self._last + seconds - time.monotonic()


def _tie_route(store: JobStore) -> APIRouter:
    router = APIRouter()

    @router.get("/tie/{job_id}")
    async def tie(job_id: str, request: Request) -> None:
        """Stays open until the job has finished. A client that goes before that cancels it."""
        job = await store.get(job_id)
        try:
            await while_connected(request, store.wait(job, "", _LONGEST_JOB_SECONDS))
        finally:
            await store.cancel(job_id)

    return router


async def _serve(place: Place, settings: Settings, environments: Environments) -> None:
    activity = Activity()

    async def end_when_idle() -> None:
        await activity.until_idle(settings.warm_idle_seconds)
        place.address.unlink(missing_ok=True)
        server.drain()

    async with embedded(settings, environments, preload=False) as app:
        app.include_router(_tie_route(app.state.store))
        app.add_middleware(activity)
        server = Server(app, settings)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(place.address))
            listener.listen(socket.SOMAXCONN)
            async with background(end_when_idle()):
                await server.serve([listener])


def main(place: Place) -> int:
    """The status is 2 for a fault of the project's, and 3 for one of ours."""
    data = place.folder / "data"
    shutil.rmtree(data, ignore_errors=True)  # a killed service's jobs have lost their clients
    own: dict[str, object] = {"api_keys": {}, "database_url": None, "drain_seconds": 0.5}
    own |= {"data_dir": data, "store_traces": False}
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    try:
        settings = load_settings().model_copy(update=own)
        environments = FileEnvironments(settings, console, place.project)
        configure_logs(settings, "all")
        collect_rarely()
        if not environments.default.sandbox.bwrap:
            hide_memory()
        asyncio.run(_serve(place, settings, environments))
    except (BestfirstError, OSError) as error:
        console.print(str(error))
        return 2 if isinstance(error, BadRequestError | ProjectError) else 3
    finally:
        place.address.unlink(missing_ok=True)
        shutil.rmtree(data, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(Place.at(Path(sys.argv[1]))))
