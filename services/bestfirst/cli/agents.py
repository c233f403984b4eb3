"""`bestfirst mcp`: the tools for coding agents, over standard input and output."""

from dataclasses import dataclass
from pathlib import Path

import anyio

from bestfirst.api.agents.calls import CallContext, Service
from bestfirst.api.agents.tools import Tools
from bestfirst.cli.warm.connection import Connection
from bestfirst.cli.warm.place import project_around
from bestfirst.core.settings import Settings


@dataclass
class _ProjectServices:
    """A text with no file belongs to the project that the agent runs in."""

    settings: Settings
    allows_paths: bool = True

    async def service(self, context: CallContext, file: Path | None) -> Service:
        connection = Connection(self.settings, project_around(file.parent if file else Path()))
        http = await anyio.to_thread.run_sync(connection.async_client, abandon_on_cancel=True)
        return Service(http, connection.environment(file))


def serve_stdio(settings: Settings) -> None:
    Tools(_ProjectServices(settings)).server().run()
