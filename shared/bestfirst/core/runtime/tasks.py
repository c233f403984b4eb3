"""Owners for tasks that run beside the main work."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Self, TypeVar

T = TypeVar("T")
U = TypeVar("U")


@asynccontextmanager
async def background(work: Coroutine[Any, Any, T]) -> AsyncIterator[asyncio.Task[T]]:
    """The task has ended when the block is left."""
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.wait([task])


class Tasks:
    """Owns tasks that come and go. Its length counts those that are running."""

    def __init__(self, on_end: Callable[[], None] = lambda: None) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        self._on_end = on_end
        self._failure: BaseException | None = None

    def __len__(self) -> int:
        return len(self._running)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        self._running.add(task := asyncio.create_task(work))
        task.add_done_callback(self._ended)
        return task

    def raise_failure(self) -> None:
        """Raises the error of a task that has failed, if one has."""
        if self._failure:
            raise self._failure

    async def next_ended(self) -> None:
        ended = asyncio.Event()
        self._on_end = ended.set
        await ended.wait()
        self.raise_failure()

    async def aclose(self) -> None:
        while running := [task for task in self._running if not task.done()]:
            for task in running:
                task.cancel()
            await asyncio.wait(running)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._running.remove(task)
        self._failure = (None if task.cancelled() else task.exception()) or self._failure
        self._on_end()


@contextmanager
def cancellable() -> Iterator[None]:
    """Goes around a library's call that may lose a cancellation, whose sender would wait for ever.

    redis-py uses `asyncio.wait_for`, which on Python 3.11 drops one that comes with its result.
    """
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before:
            raise asyncio.CancelledError


async def race(main: Coroutine[Any, Any, object], *rivals: Coroutine[Any, Any, bool]) -> None:
    """Ends with `main`, or with a rival that returns True. All have ended by then."""
    tasks = [asyncio.create_task(work) for work in (main, *rivals)]
    try:
        pending = set(tasks)
        while True:
            done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
            if any([task.result() or task is tasks[0] for task in done]):  # noqa: C419 (any may raise)
                return
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def first_true(*works: Coroutine[Any, Any, bool]) -> bool:
    """Ends with the first that returns True, or else with the last. All have ended by then."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        for ended in asyncio.as_completed(tasks):
            if await ended:
                return True
        return False
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def each_of(work: Callable[[T], Awaitable[U]], items: Iterable[T], at_once: int) -> list[U]:
    """The results, in order. The first failure ends the rest."""
    results: dict[int, U] = {}
    waiting = enumerate(items)

    async def lane() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(lane())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    return [results[index] for index in range(len(results))]
