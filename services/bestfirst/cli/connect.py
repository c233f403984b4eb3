"""Gives a command a client: of a running service, or of one inside its own process."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import httpx

from bestfirst.core.client import Client
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments import Environments


@asynccontextmanager
async def connect(settings: Settings, service: str | Environments) -> AsyncIterator[Client]:
    if isinstance(service, str):
        async with aclosing(Client(service, settings.api_key)) as client:
            yield client
        return
    from bestfirst.cli.embedded import embedded  # `--url` should not pay for the server's imports

    with tempfile.TemporaryDirectory() as scratch:
        # A server may own the default folder, and this process would take jobs from its queue.
        settings = settings.model_copy(update={"api_keys": {}, "database_url": None})
        if "data_dir" not in settings.model_fields_set:
            settings = settings.model_copy(update={"data_dir": Path(scratch)})
        async with (
            embedded(settings, service, preload=False) as app,
            aclosing(Client("http://localhost", None, httpx.ASGITransport(app))) as client,
        ):
            yield client
