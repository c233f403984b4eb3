"""Final checks where the pod is the only sandbox: one at a time, and nothing outlives one.

Without bubblewrap, submitted Lean could tamper with any process of the same user.
"""

import asyncio
import ctypes
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import psutil

from bestfirst.core.contracts.errors import BadRequestError, OverLimitError
from bestfirst.core.contracts.verifier import Verifier
from bestfirst.core.remote.verifier import CHECKS, Operation
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import Environments
from bestfirst.verifier.service import LeanVerifier

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_PLACE_SECONDS = 1  # for which a caller that was refused keeps its place; it asks again sooner


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0):
        raise OSError(f"prctl({option}) failed")


def hide_memory() -> None:
    """Our children must not read the token that callers send, or write to our sockets."""
    _prctl(_PR_SET_DUMPABLE, 0)


class IsolatedChecker:
    """For a process that has no other children."""

    def __init__(self, settings: Settings, environments: Environments) -> None:
        self._settings = settings
        self._environments = environments
        self._busy = False
        self._waiting: dict[str, float] = {}  # when each key last asked; the first came first
        _prctl(_PR_SET_CHILD_SUBREAPER, 1)  # a process that detaches itself stays our descendant

    @asynccontextmanager
    async def lend(self, operation: Operation, owner: str) -> AsyncIterator[Verifier]:
        if operation not in CHECKS:
            raise BadRequestError("A checker only checks. Give it as checker_service.")
        now = time.monotonic()
        self._waiting = {key: at for key, at in self._waiting.items() if now - at < _PLACE_SECONDS}
        self._waiting[owner] = now
        if self._busy or next(iter(self._waiting)) != owner:  # keys take turns
            raise OverLimitError("This checker is in use.")
        del self._waiting[owner]
        self._busy = True
        verifier = LeanVerifier(self._settings, self._environments)
        try:
            yield verifier
        finally:
            await verifier.close()
            await asyncio.to_thread(_end_descendants)
            self._busy = False


def _end_descendants() -> None:
    while left := psutil.Process().children(recursive=True):
        for process in left:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(left, timeout=0.1)
