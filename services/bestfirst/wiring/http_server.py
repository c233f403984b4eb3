"""Uvicorn, as our services run it."""

import asyncio
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from bestfirst.core.settings import Settings


class Server(uvicorn.Server):
    def __init__(self, app: FastAPI, settings: Settings) -> None:
        seconds = math.ceil(settings.drain_seconds)
        super().__init__(
            uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                timeout_graceful_shutdown=seconds,
            )
        )
        self._draining: asyncio.Event = app.state.draining

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again on leaving, before the services behind it stop."""
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, self.drain, number)
        yield

    def drain(self, number: int = signal.SIGTERM) -> None:
        self._draining.set()
        self.handle_exit(number, None)
