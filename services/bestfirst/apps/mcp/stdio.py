"""`bestfirst mcp`: the tools for coding agents, over standard input and output."""

from pathlib import Path

import anyio
from mcp.server.mcpserver.exceptions import ToolError

from bestfirst.apps.mcp.calls import CallContext, Files, Service
from bestfirst.apps.mcp.files import OwnFiles
from bestfirst.apps.mcp.tools import Tools
from bestfirst.apps.provers import Remote
from bestfirst.core.contracts.errors import BestfirstError
from bestfirst.core.runtime.projects import project_around
from bestfirst.core.settings import Settings


class _ProjectServices:
    """A text with no file belongs to the project that the agent runs in."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.files: Files | None = OwnFiles(settings)

    async def service(self, context: CallContext, file: Path | None) -> Service:
        project = project_around(file or Path())
        try:
            remote = Remote.warm(self._settings, project)
            if remote.place is None:
                return Service(remote.async_client(), self._settings.environment)
            await anyio.to_thread.run_sync(remote.place.ensure, abandon_on_cancel=True)
        except BestfirstError as error:
            raise ToolError(str(error)) from None
        environment = str(file or project) if project else None
        return Service(remote.async_client(), environment, remote.place)


def serve_stdio(settings: Settings) -> None:
    Tools(_ProjectServices(settings)).server().run()
