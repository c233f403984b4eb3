"""Launches `vllm serve` on loopback, and launches it again when it ends."""

import asyncio
import logging
import os
import shutil
import socket
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import httpx
from pydantic import SecretStr

from bestfirst.core.errors import SetupError
from bestfirst.core.model_settings import ModelSettings
from bestfirst.tactic.models import keeper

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
    server = _Server(command, f"http://127.0.0.1:{port}", key, settings.vllm_start_seconds)
    try:
        await server.start()
        supervisor = asyncio.create_task(server.supervise())
        try:
            yield server.url
        finally:
            supervisor.cancel()
            await asyncio.wait([supervisor])
    finally:
        await server.stop()


class _Server:
    def __init__(self, command: list[str], url: str, key: SecretStr, seconds: float) -> None:
        self.url = url
        self._command = command
        self._key = key
        self._seconds = seconds
        self._keeper: asyncio.subprocess.Process | None = None

    async def start(self) -> None:
        # Any user can read a command line, so the key goes in a variable.
        variables = {"VLLM_API_KEY": self._key.get_secret_value()}
        self._keeper = await asyncio.create_subprocess_exec(
            *[sys.executable, "-P", keeper.__file__, *self._command],
            env={"VLLM_NO_USAGE_STATS": "1", **os.environ, **variables},
            stdin=asyncio.subprocess.PIPE,
            stdout=2,  # our standard output can be a Lean file
            start_new_session=True,
        )
        deadline = time.monotonic() + self._seconds
        async with httpx.AsyncClient(trust_env=False) as http:
            while (status := self._keeper.returncode) is None:
                with suppress(httpx.HTTPError):
                    if (await http.get(f"{self.url}/health")).is_success:
                        return
                if time.monotonic() > deadline:
                    limit = f"{self._seconds:g} s (vllm_start_seconds)"
                    raise SetupError(f"`vllm serve` was not ready within {limit}.")
                await asyncio.sleep(_POLL_SECONDS)
        raise SetupError(f"`vllm serve` exited with status {status}. Its output says why.")

    async def supervise(self) -> None:
        wait = _FIRST_RESTART_SECONDS
        while self._keeper:
            status = await self._keeper.wait()
            log.error("`vllm serve` exited with status %s. It restarts in %g s.", status, wait)
            await self.stop()
            await asyncio.sleep(wait)
            try:
                await self.start()
                wait = _FIRST_RESTART_SECONDS
            except (SetupError, OSError) as error:
                log.error("%s", error)
                await self.stop()
                wait = min(wait * 2, _LONGEST_RESTART_SECONDS)

    async def stop(self) -> None:
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()
            await self._keeper.wait()
