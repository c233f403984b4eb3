"""A program that runs a command for as long as its own standard input is open.

The service holds the other end of that pipe, so the command and its children end with the service
even if that is killed outright. An orphaned vLLM engine would keep the GPU's memory.
"""

import asyncio
import os
import select
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 15


@asynccontextmanager
async def supervised(
    command: list[str], variables: Mapping[str, str]
) -> AsyncIterator[asyncio.subprocess.Process]:
    """The process ends with the command's status. Leaving the block ends the command."""
    process = await asyncio.create_subprocess_exec(
        *[sys.executable, "-P", __file__, *command],
        env=variables,
        stdin=asyncio.subprocess.PIPE,
        stdout=2,  # our standard output can be a Lean file
        start_new_session=True,
    )
    try:
        yield process
    finally:
        assert process.stdin
        process.stdin.close()
        await process.wait()


def keep(command: list[str]) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
    try:
        while child.poll() is None and not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
            pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
            os.killpg(child.pid, signal.SIGKILL)
    status = child.wait()
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(keep(sys.argv[1:]))
