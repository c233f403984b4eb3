"""`bestfirst stack`: every service as a process of its own, with a Postgres and a Redis."""

import asyncio
import json
import logging
import os
import secrets
import signal
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from dataclasses import dataclass

import httpx
from pydantic import SecretStr
from rich.console import Console

from bestfirst.apps.stack.servers import free_port, postgres_server, redis_server
from bestfirst.core.contracts.errors import OutageError, SetupError
from bestfirst.core.runtime.supervisor import supervised
from bestfirst.core.runtime.tasks import background, race
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.core.store.database import Database
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.wiring.roles import require_cluster_extra, require_settings

log = logging.getLogger(__name__)

_RESTART_SECONDS = 0.5
_POLL_SECONDS = 0.2
_DEFAULTS = {"drain_seconds": 5, "log_format": "json", "log_level": "info"}
_FOR_VERIFIERS = {
    *("lean", "header", "project", "environments", "repositories", "cache_dir", "sandbox"),
    *("workers", "worker_memory_mb", "worker_states", "tactic_seconds", "tactic_heartbeats"),
    *("load_seconds", "check_seconds", "max_body_bytes", *_DEFAULTS),
}


@dataclass
class _Part:
    name: str
    command: list[str]
    variables: dict[str, str]
    url: str | None = None
    exits: int = 0


def stack(settings: Settings, console: Console) -> None:
    require_cluster_extra()
    require_settings(
        "all", settings, "127.0.0.1" if settings.host == "localhost" else settings.host
    )
    prepare_environments(settings, console, require_all=False)
    postgres = postgres_server(settings.data_dir / "postgres", settings, console)
    redis = redis_server(settings, console)
    stores = [
        _Part("postgres", postgres.command, dict(os.environ)),
        _Part("redis", redis.command, dict(os.environ)),
    ]
    services = _services(settings, {"database_url": postgres.url, "redis_url": redis.url})
    settings = settings.model_copy(update={"database_url": SecretStr(postgres.url)})
    asyncio.run(_run(settings, stores, services, console))


def _services(settings: Settings, stores: dict[str, str]) -> list[_Part]:
    """In the order in which they start. They stop in the opposite one."""
    token = secrets.token_urlsafe()
    common = {name: v for name, v in _DEFAULTS.items() if name not in settings.model_fields_set}
    common |= {"service_token_sha256": sha256(token)}
    own = settings.model_dump(mode="json", include=_FOR_VERIFIERS, exclude_unset=True)
    plain = {name: os.environ[name] for name in ("PATH", "HOME", "ELAN_HOME") if name in os.environ}
    for_lean = plain | _variables(common | own)
    common |= {"config": str(settings.config or ""), "data_dir": str(settings.data_dir)}
    inherited = {**os.environ, **_variables(common)}
    parts = [_service("verifier", for_lean), _service("verifier", for_lean)]
    parts += [_service("tactic", inherited | _variables(stores)), _service("planner", inherited)]
    places = {
        f"{name}_service": ",".join(str(part.url) for part in parts if part.name == name)
        for name in ("verifier", "tactic", "planner")
    }
    caller = inherited | _variables({**stores, **places, "service_token": token})
    parts += [_service("search", caller), _service("search", caller)]
    return [*parts, _service("api", caller, settings.host, settings.port)]


def _service(name: str, variables: dict[str, str], host: str = "127.0.0.1", port: int = 0) -> _Part:
    port = port or free_port()
    command = [sys.executable, "-m", "bestfirst.cli.main", "serve", name]
    command += ["--host", host, "--port", str(port)]
    return _Part(name, command, variables, str(httpx.URL(scheme="http", host=host, port=port)))


def _variables(values: Mapping[str, object]) -> dict[str, str]:
    return {
        f"BESTFIRST_{name.upper()}": value if isinstance(value, str) else json.dumps(value)
        for name, value in values.items()
        if value is not None
    }


async def _run(
    settings: Settings, stores: list[_Part], services: list[_Part], console: Console
) -> None:
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)

    async def start(running: AsyncExitStack) -> None:
        for part in stores:
            await running.enter_async_context(_supervised(part))
        await _migrate(settings, stores)
        for part in services:
            await running.enter_async_context(_supervised(part))
        await _until_ready(services)
        console.print(f"bestfirst is listening on {services[-1].url}")

    async with AsyncExitStack() as running:
        await race(start(running), stopping.wait())
        await stopping.wait()


@asynccontextmanager
async def _supervised(part: _Part) -> AsyncIterator[None]:
    async def keep_running() -> None:
        while True:
            async with supervised(part.command, part.variables) as process:
                status = await process.wait()
            part.exits += 1
            log.warning("%s ended with status %d, and starts again", part.name, status)
            await asyncio.sleep(_RESTART_SECONDS)

    async with background(keep_running()):
        yield


def _require_alive(parts: list[_Part]) -> None:
    if failed := [part.name for part in parts if part.exits]:
        raise SetupError(f"{failed[0]} did not start. Its own message is above.")


async def _migrate(settings: Settings, stores: list[_Part]) -> None:
    with closing(Database(settings)) as database:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            _require_alive(stores)
            with suppress(OutageError):
                return await asyncio.to_thread(database.migrate)


async def _until_ready(services: list[_Part]) -> None:
    waiting = list(services)
    async with httpx.AsyncClient(trust_env=False) as http:
        while waiting:
            await asyncio.sleep(_POLL_SECONDS)
            _require_alive(services)
            with suppress(httpx.TransportError):
                while waiting and (await http.get(f"{waiting[0].url}/readyz")).is_success:
                    waiting.pop(0)
