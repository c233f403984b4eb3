"""A Celery worker as a service: this process answers probes, and a child runs the tasks.

Celery forks, so it gets a process without threads.
"""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from celery import signals
from celery.platforms import set_pdeathsig
from fastapi import FastAPI
from prometheus_client import CollectorRegistry
from prometheus_client.multiprocess import MultiProcessCollector
from rich.console import Console

from bestfirst.core.remote.tickets import HELP, JOBS, TRAINING, celery_app, run_task
from bestfirst.core.runtime.access import service_credentials
from bestfirst.core.runtime.http import base_app
from bestfirst.core.runtime.logs import configure_logs
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings, load_settings
from bestfirst.search.jobs.celery_tasks import SearchTasks
from bestfirst.trainer.worker import train_submitted
from bestfirst.verifier.toolchain.find import ensure_toolchain

_LAST_SECONDS = 10  # for tasks to hand their work back
_Task = Callable[..., Coroutine[Any, Any, None]]


@asynccontextmanager
async def worker(settings: Settings, service: str) -> AsyncIterator[FastAPI]:
    with tempfile.TemporaryDirectory() as scratch:
        variables = {**os.environ, "PROMETHEUS_MULTIPROC_DIR": scratch}
        variables |= {"BESTFIRST_CONFIG": str(settings.config or "")}
        variables |= {"BESTFIRST_DATA_DIR": str(settings.data_dir)}
        command = (sys.executable, "-m", __name__, service, scratch)
        child = await asyncio.create_subprocess_exec(
            *command, env=variables, start_new_session=True
        )
        registry = CollectorRegistry()
        MultiProcessCollector(registry, scratch)  # type: ignore[no-untyped-call]

        def not_ready() -> str | None:
            return None if Path(scratch, "ready").exists() else "The worker has not reached Redis."

        async def follow() -> None:
            await child.wait()
            signal.raise_signal(signal.SIGTERM)  # whoever runs this service starts it again

        try:
            async with background(follow()):
                yield base_app(settings, service_credentials(settings), not_ready, registry)
        finally:
            await _drain(child, settings.drain_seconds, Path(scratch, "stop"))


async def _drain(child: asyncio.subprocess.Process, seconds: float, stop_file: Path) -> None:
    with suppress(ProcessLookupError):
        child.terminate()  # Celery takes no more tasks, and waits for those under way
    for limit in (seconds, _LAST_SECONDS):
        with suppress(TimeoutError):
            await asyncio.wait_for(child.wait(), limit)
        await asyncio.to_thread(stop_file.touch)
    with suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    await child.wait()


def _work(service: str, scratch: Path) -> None:
    set_pdeathsig("SIGKILL")
    settings = load_settings()
    app, search = celery_app(settings), SearchTasks(settings)
    queues: dict[str, _Task] = {JOBS: search.job, HELP: search.help}
    at_once = settings.max_running_jobs
    if service == "trainer":
        library = ensure_toolchain(settings, Console(stderr=True)).sources
        queues, at_once = {TRAINING: partial(train_submitted, settings, library)}, 1

    def register(name: str, task: _Task) -> None:
        def run(*arguments: object) -> None:
            run_task(task(*arguments), scratch / "stop")

        app.task(name=name)(run)

    for name, task in queues.items():
        register(name, task)
    signals.setup_logging.connect(lambda **_: configure_logs(settings, service), weak=False)
    signals.worker_ready.connect(lambda **_: (scratch / "ready").touch(), weak=False)
    options = ["--concurrency", str(at_once), "--queues", ",".join(queues)]
    options += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.start(["--quiet", "worker", "--pool", "prefork", *options])


if __name__ == "__main__":
    _work(sys.argv[1], Path(sys.argv[2]))
