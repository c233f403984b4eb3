"""`bestfirst serve`."""

import asyncio
import ipaddress
import signal
import socket
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, aclosing, contextmanager

import uvicorn
from fastapi import FastAPI
from rich.console import Console

from bestfirst.cli import services
from bestfirst.cli.embedded import embedded
from bestfirst.core.client import Client
from bestfirst.core.errors import SetupError
from bestfirst.core.jobs import ProveRequest
from bestfirst.core.settings import Settings
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.environments import prepare_environments

_EXAMPLE = """\
def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)

theorem gauss (n : Nat) : 2 * sumTo n = n * (n + 1) := by
  sorry
"""
_SHUTDOWN_SECONDS = 2  # event streams never end by themselves


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again on leaving, before the services behind it stop."""
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, self.handle_exit, number, None)
        yield


def serve(service: str, settings: Settings, console: Console, *, example: bool) -> None:
    with _listen(settings) as listener:
        if service == "tactic":
            opening = services.tactic(settings)
        else:
            environments = prepare_environments(settings, console)
            _require_boundary(settings, environments.default, listener, console)
            opening = embedded(settings, environments)
        asyncio.run(_serve(settings, opening, listener, console, example))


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


def _require_boundary(
    settings: Settings, environment: Environment, listener: socket.socket, console: Console
) -> None:
    if environment.sandbox.bwrap:
        return
    lack = f"There is no sandbox: {environment.sandbox.why_not}."
    exposed = not ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    if exposed and settings.sandbox != "container":
        raise SetupError(
            f"{lack} Submitted Lean is code, so the service will not listen on {settings.host}. "
            "If a container is the boundary, say so with BESTFIRST_SANDBOX=container."
        )
    console.print(f"{lack} Submitted Lean runs with this user's rights.", style="yellow")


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
        group.create_task(_server(app).serve([listener]))
        if example:
            await _show_example(url, console)
        console.print(f"bestfirst is listening on {url}")


def _server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app, log_level="warning", lifespan="off", timeout_graceful_shutdown=_SHUTDOWN_SECONDS
    )
    return _Server(config)


async def _show_example(url: str, console: Console) -> None:
    async with aclosing(Client(url)) as client:
        job = await client.submit(ProveRequest(source=_EXAMPLE, wait=120))
    console.print(f"\nPOST /prove on an example: {job.status}\n\n{job.result or job.detail}")
