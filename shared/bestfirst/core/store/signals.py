"""Wakes those in this process who wait for a row to change. Other processes are seen by polling."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Watch:
    def __init__(self) -> None:
        self.event = asyncio.Event()

    async def changed(self, seconds: float) -> None:
        """Return after a change since the last call, or after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.event.wait()
        self.event.clear()


class Signals:
    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}

    @contextmanager
    def watch(self, topic: str) -> Iterator[Watch]:
        watch = Watch()
        self._watches.setdefault(topic, set()).add(watch)
        try:
            yield watch
        finally:
            self._watches[topic].remove(watch)
            if not self._watches[topic]:
                del self._watches[topic]

    def send(self, topic: str) -> None:
        for watch in self._watches.get(topic, ()):
            watch.event.set()
