"""`bestfirst serve`."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from fastapi import FastAPI
from rich.console import Console

from bestfirst.apps.provers import Remote
from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime.garbage import collect_rarely
from bestfirst.core.runtime.logs import configure_logs
from bestfirst.core.settings import Settings
from bestfirst.core.settings.roles import Role
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.verifier.isolated import hide_memory
from bestfirst.wiring import cluster
from bestfirst.wiring.embedded import embedded
from bestfirst.wiring.http_server import Server
from bestfirst.wiring.roles import require_boundary, require_settings

log = logging.getLogger(__name__)

_EXAMPLE = """\
def sumTo : Nat → Nat
  | 0 => 0
  | n + 1 => sumTo n + (n + 1)

theorem gauss (n : Nat) : 2 * sumTo n = n * (n + 1) := by
  sorry
"""


def serve(role: Role, settings: Settings, console: Console, *, example: bool) -> None:
    configure_logs(settings, role)
    collect_rarely()
    with _listen(settings) as listener:
        address = listener.getsockname()[0]
        require_settings(role, settings, address)
        opening = _wiring(role, settings, address, console)
        if role in ("all", "api"):
            opening = _with_agents(opening)
        asyncio.run(_serve(settings, opening, listener, console, example))


def _wiring(
    role: Role, settings: Settings, address: str, console: Console
) -> AbstractAsyncContextManager[FastAPI]:
    if role in ("search", "trainer"):
        from bestfirst.wiring.workers import worker  # Celery is an extra

        return worker(settings, role)
    without_lean = {"api": cluster.api, "tactic": cluster.tactic, "planner": cluster.planner}
    if role in without_lean:
        return without_lean[role](settings)
    environments = prepare_environments(settings, console, require_all=False, early=role == "all")
    require_boundary(settings, environments.default.sandbox, address, console)
    if not environments.default.sandbox.bwrap:
        hide_memory()
    if role == "all":
        return embedded(settings, environments)
    return (cluster.verifier if role == "verifier" else cluster.checker)(settings, environments)


@asynccontextmanager
async def _with_agents(opening: AbstractAsyncContextManager[FastAPI]) -> AsyncIterator[FastAPI]:
    from bestfirst.apps.mcp.http import serving_agents  # it is slow to import

    async with opening as app, serving_agents(app):
        yield app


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
        group.create_task(Server(app, settings).serve([listener]))
        if example and (settings.api_key or not settings.api_keys):
            await asyncio.to_thread(_show_example, url, settings, console)
        say = log.info if settings.log_format == "json" else console.print
        say(f"bestfirst is listening on {url}")


def _show_example(url: str, settings: Settings, console: Console) -> None:
    with Remote.at(url, settings).client() as client:
        job = client.prove(_EXAMPLE)
    console.print(f"\nPOST /prove on an example: {job.status}\n\n{job.result or job.detail}")
