"""Runs work side by side until one piece has succeeded."""

import asyncio
from collections.abc import Coroutine
from typing import Any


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
