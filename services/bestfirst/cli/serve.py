"""`bestfirst serve`."""

import asyncio
import logging
import math
import signal
import socket
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, aclosing, contextmanager

import uvicorn
from fastapi import FastAPI
from rich.console import Console

from bestfirst.cli import services
from bestfirst.cli.embedded import embedded
from bestfirst.cli.roles import Role, require_boundary, require_settings
from bestfirst.core.client import Client
from bestfirst.core.errors import SetupError
from bestfirst.core.jobs import ProveRequest
from bestfirst.core.logs import configure_logs
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments import prepare_environments
from bestfirst.verifier.solitary import hide_memory

log = logging.getLogger(__name__)

_EXAMPLE = """\
def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)

theorem gauss (n : Nat) : 2 * sumTo n = n * (n + 1) := by
  sorry
"""


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, settings: Settings) -> None:
        seconds = math.ceil(settings.drain_seconds)
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                timeout_graceful_shutdown=seconds,
            )
        )
        self._draining: asyncio.Event = app.state.draining

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again on leaving, before the services behind it stop."""
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self._drain, number)
        yield

    def _drain(self, number: int) -> None:
        self._draining.set()
        self.handle_exit(number, None)


def serve(role: Role, settings: Settings, console: Console, *, example: bool) -> None:
    configure_logs(settings, role)
    with _listen(settings) as listener:
        address = listener.getsockname()[0]
        require_settings(role, settings, address)
        opening = _wiring(role, settings, address, console)
        asyncio.run(_serve(settings, opening, listener, console, example))


def _wiring(
    role: Role, settings: Settings, address: str, console: Console
) -> AbstractAsyncContextManager[FastAPI]:
    if role == "search":
        from bestfirst.cli.workers import worker  # Celery is an extra

        return worker(settings, role)
    without_lean = {"api": services.api, "tactic": services.tactic, "planner": services.planner}
    if role in without_lean:
        return without_lean[role](settings)
    environments = prepare_environments(settings, console)
    require_boundary(settings, environments.default.sandbox, address, console)
    if not environments.default.sandbox.bwrap:
        hide_memory()
    if role == "all":
        return embedded(settings, environments)
    return (services.verifier if role == "verifier" else services.checker)(settings, environments)


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        place = f"{settings.host}:{settings.port}"
        raise SetupError(f"Cannot listen on {place}: {error}. Choose another --port.") from None
    # Connections inherit this. Without it, a reply's body waits 40 ms for the header's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _serve(
    settings: Settings,
    opening: AbstractAsyncContextManager[FastAPI],
    listener: socket.socket,
    console: Console,
    example: bool,
) -> None:
    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    async with opening as app, asyncio.TaskGroup() as group:
        group.create_task(_Server(app, settings).serve([listener]))
        if example and (settings.api_key or not settings.api_keys):
            await _show_example(url, settings, console)
        say = log.info if settings.log_format == "json" else console.print
        say(f"bestfirst is listening on {url}")


async def _show_example(url: str, settings: Settings, console: Console) -> None:
    async with aclosing(Client(url, settings.api_key)) as client:
        job = await client.submit(ProveRequest(source=_EXAMPLE, wait=120))
    console.print(f"\nPOST /prove on an example: {job.status}\n\n{job.result or job.detail}")
