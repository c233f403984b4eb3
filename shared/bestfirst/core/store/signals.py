"""Wakes those in this process who wait for a row to change. `upkeep.follow` relays the others."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

# The topic of a job's news is its id. Every other topic has a blank in it.
QUEUE = "new work"


def runner_topic(job_id: str) -> str:
    return f"runner of {job_id}"


class Watch:
    def __init__(self) -> None:
        self.event = asyncio.Event()
        self.last_event: int | None = None

    async def changed(self, seconds: float) -> None:
        """Return after a change since the last call, or after `seconds`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.event.wait()
        self.event.clear()


class Signals:
    def __init__(self) -> None:
        self._watches: dict[str, set[Watch]] = {}
        self.closed = False
        self.watched = asyncio.Event()  # set while somebody waits for a job's news

    def of_jobs(self) -> dict[str, set[Watch]]:
        return {topic: set(all_) for topic, all_ in self._watches.items() if " " not in topic}

    def close(self) -> None:
        """Tell everybody to stop waiting."""
        self.closed = True
        for topic in self._watches:
            self.send(topic)

    @contextmanager
    def watch(self, topic: str) -> Iterator[Watch]:
        watch = Watch()
        self._watches.setdefault(topic, set()).add(watch)
        self._update_watched()
        try:
            yield watch
        finally:
            self._watches[topic].remove(watch)
            if not self._watches[topic]:
                del self._watches[topic]
            self._update_watched()

    def _update_watched(self) -> None:
        if any(" " not in topic for topic in self._watches):
            self.watched.set()
        else:
            self.watched.clear()

    def send(self, topic: str) -> None:
        for watch in self._watches.get(topic, ()):
            watch.event.set()
