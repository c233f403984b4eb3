"""The warm service's own process: `python -m bestfirst.cli.warm.service PROJECT`."""

import asyncio
import gc
import shutil
import socket
import sys
import time
from pathlib import Path

import typer
from starlette.types import ASGIApp, Receive, Scope, Send

from bestfirst.cli.embedded import embedded
from bestfirst.cli.entry import GC_ALLOCATIONS
from bestfirst.cli.http_server import Server
from bestfirst.cli.options import console, reported
from bestfirst.cli.warm.place import Place
from bestfirst.core.runtime.logs import configure_logs
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings, load_settings
from bestfirst.verifier.environments import Environments
from bestfirst.verifier.file_environments import FileEnvironments
from bestfirst.verifier.isolated import hide_memory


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


async def _serve(place: Place, settings: Settings, environments: Environments) -> None:
    activity = Activity()

    async def end_when_idle() -> None:
        await activity.until_idle(settings.warm_idle_seconds)
        place.socket.unlink(missing_ok=True)
        server.drain()

    async with embedded(settings, environments, preload=False, agents=False) as app:
        app.add_middleware(activity)
        server = Server(app, settings)
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind(str(place.socket))
            listener.listen(socket.SOMAXCONN)
            async with background(end_when_idle()):
                await server.serve([listener])


def main(project: Path | None) -> None:
    place = Place(project)
    data = place.folder / "data"
    shutil.rmtree(data, ignore_errors=True)  # a killed service's jobs have lost their clients
    own: dict[str, object] = {"api_keys": {}, "database_url": None, "drain_seconds": 0.5}
    try:
        with reported(project_faults=True):
            settings = load_settings().model_copy(update=own | {"data_dir": data})
            environments = FileEnvironments(settings, console, project)
            configure_logs(settings, "all")
            gc.set_threshold(GC_ALLOCATIONS)
            if not environments.default.sandbox.bwrap:
                hide_memory()
            asyncio.run(_serve(place, settings, environments))
    except typer.Exit as ending:
        sys.exit(ending.exit_code)
    finally:
        place.socket.unlink(missing_ok=True)
        shutil.rmtree(data, ignore_errors=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1] else None)
