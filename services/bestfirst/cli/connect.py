"""Gives a command a client: of a running service, or of one inside its own process."""

import asyncio
import socket
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx
from anyio.from_thread import start_blocking_portal

from bestfirst.client import Client
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments import Environments


def client_of(url: str, settings: Settings) -> Client:
    return Client(url, settings.api_key.get_secret_value() if settings.api_key else None)


@contextmanager
def connect(settings: Settings, service: str | Environments) -> Iterator[Client]:
    if isinstance(service, str):
        with client_of(service, settings) as client:
            yield client
        return
    with tempfile.TemporaryDirectory() as scratch, start_blocking_portal() as portal:
        own: dict[str, object] = {"api_keys": {}, "database_url": None, "drain_seconds": 1}
        # A server may own the default folder, and this process would take jobs from its queue.
        if "data_dir" not in settings.model_fields_set:
            own["data_dir"] = Path(scratch)
        address = f"{scratch}/socket"  # which no other user can reach
        serving = _serving(settings.model_copy(update=own), service, address)
        with (
            portal.wrap_async_context_manager(serving),
            Client("http://localhost", transport=httpx.HTTPTransport(uds=address)) as client,
        ):
            yield client


@asynccontextmanager
async def _serving(settings: Settings, service: Environments, address: str) -> AsyncIterator[None]:
    # `--url` should not pay for the server's imports.
    from bestfirst.cli.embedded import embedded
    from bestfirst.cli.http_server import Server

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        async with embedded(settings, service, preload=False, agents=False) as app:
            server = Server(app, settings)
            task = asyncio.create_task(server.serve([listener]))
            try:
                yield
            finally:
                server.drain()
                await task
