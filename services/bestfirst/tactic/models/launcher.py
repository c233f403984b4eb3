"""Launches `vllm serve` on loopback, and launches it again when it ends."""

import asyncio
import logging
import os
import shutil
import socket
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx
from pydantic import SecretStr

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.runtime.supervisor import supervised
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings.model import ModelSettings

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_FIRST_RESTART_SECONDS = 0.5
_LONGEST_RESTART_SECONDS = 60


@asynccontextmanager
async def launched_vllm(model: str, key: SecretStr, settings: ModelSettings) -> AsyncIterator[str]:
    """Gives the server's URL once it is healthy. A first start that fails is not repeated."""
    program = shutil.which("vllm")
    if not program:
        raise SetupError("vllm_launch is set, but there is no `vllm` on PATH.")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port)]
    command = [program, "serve", model, *settings.vllm_arguments, *address]
    # Any user can read a command line, so the key goes in a variable.
    variables = {"VLLM_NO_USAGE_STATS": "1", **os.environ, "VLLM_API_KEY": key.get_secret_value()}
    server = _Server(command, variables, f"http://127.0.0.1:{port}", settings.vllm_start_seconds)
    started: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    async with background(server.supervise(started)):
        await started
        yield server.url


@dataclass(frozen=True)
class _Server:
    command: list[str]
    variables: dict[str, str]
    url: str
    start_seconds: float

    async def supervise(self, started: asyncio.Future[None]) -> None:
        wait = _FIRST_RESTART_SECONDS
        while True:
            try:
                async with supervised(self.command, self.variables) as process:
                    await self._until_healthy(process)
                    if not started.done():
                        started.set_result(None)
                    status, wait = await process.wait(), _FIRST_RESTART_SECONDS
                log.error("`vllm serve` exited with status %s. It restarts in %g s.", status, wait)
            except (SetupError, OSError) as error:
                if not started.done():
                    started.set_exception(error)
                    return
                log.error("%s", error)
                wait = min(wait * 2, _LONGEST_RESTART_SECONDS)
            await asyncio.sleep(wait)

    async def _until_healthy(self, process: asyncio.subprocess.Process) -> None:
        deadline = time.monotonic() + self.start_seconds
        async with httpx.AsyncClient(trust_env=False) as http:
            while (status := process.returncode) is None:
                with suppress(httpx.HTTPError):
                    if (await http.get(f"{self.url}/health")).is_success:
                        return
                if time.monotonic() > deadline:
                    limit = f"{self.start_seconds:g} s (vllm_start_seconds)"
                    raise SetupError(f"`vllm serve` was not ready within {limit}.")
                await asyncio.sleep(_POLL_SECONDS)
        raise SetupError(f"`vllm serve` exited with status {status}. Its output says why.")
