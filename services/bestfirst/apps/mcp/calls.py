"""How a tool reaches the service, and keeps within the time that agents allow a call."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

import httpx
from cachetools import TTLCache
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from bestfirst.apps.mcp import replies
from bestfirst.apps.warm.place import Place
from bestfirst.core.contracts.errors import UNBUILT, BestfirstError
from bestfirst.core.contracts.jobs import Job

T = TypeVar("T")
CallContext = Context[Any, Any]

CALL_SECONDS = 40
_KEPT_CALLS, _KEPT_SECONDS = 256, 3600


@dataclass(frozen=True)
class Service:
    http: httpx.AsyncClient
    environment: str | None
    place: Place | None = None  # of a warm service

    async def call(self, method: str, path: str, **options: Any) -> Any:
        try:
            reply = await self.http.request(method, path, **options)
            body = reply.json() if reply.content else None
        except (httpx.HTTPError, ValueError) as error:
            raise ToolError(f"The service did not answer ({error!r}). Call again.") from None
        if reply.is_error:
            detail = str(body["detail"] if isinstance(body, dict) else reply.status_code)
            raise ToolError(replies.BUILD_FIRST if self.can_build(detail) else detail)
        return body

    def can_build(self, refusal: str | None) -> bool:
        """Whether the `build` tool would end this refusal. It reaches no service of a team."""
        return self.place is not None and UNBUILT in (refusal or "")


class Files(Protocol):
    def write(self, file: Path, text: str, job: Job) -> str:
        """Puts a job's proofs into the file that had this text. Says what became of them."""

    def edit(self, file: Path, text: str, edited: str) -> None:
        """Writes an agent's own edit of the file that had this text."""

    def build_imports(self, file: Path) -> None:
        """Has Lake build what the file imports."""


class Gateway(Protocol):
    """Differs between the transports."""

    files: Files | None  # None where the server has no access to the agent's

    async def service(self, context: CallContext, file: Path | None) -> Service:
        """The caller closes its client."""


class SlowCalls:
    """Work that outlasts a call goes on, and the same call again takes it up."""

    def __init__(self) -> None:
        self._tasks: TTLCache[Hashable, asyncio.Task[Any]] = TTLCache(_KEPT_CALLS, _KEPT_SECONDS)

    async def run(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self._tasks.pop(key, None) or asyncio.create_task(work())
        try:
            await asyncio.wait([task], timeout=CALL_SECONDS)
        except asyncio.CancelledError:
            task.cancel()
            raise
        if not task.done():
            self._tasks[key] = task
            raise ToolError("Lean is still at work. Call again with the same arguments.")
        try:
            result: T = task.result()
        except BestfirstError as error:
            raise ToolError(str(error)) from None
        return result

    async def aclose(self) -> None:
        for task in list(self._tasks.values()):
            task.cancel()
            with suppress(asyncio.CancelledError, ToolError, BestfirstError):
                await task
