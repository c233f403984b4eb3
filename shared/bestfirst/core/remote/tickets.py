"""The Celery messages. One only names a row, so it is safe to lose or to repeat."""

import asyncio
import logging
import ssl
from collections.abc import Coroutine
from pathlib import Path
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.runtime.tasks import race
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.runs import Runs
from bestfirst.core.store.signals import QUEUE

log = logging.getLogger(__name__)

# Each is the name of a task, and of its queue.
JOBS = "bestfirst.jobs"
HELP = "bestfirst.help"
TRAINING = "bestfirst.training"

_SOCKET_SECONDS = 5
_SWEEP_SECONDS = 1
_STOP_POLL_SECONDS = 0.25
_MOST_WAITING = 100  # tickets. The order of the queue is in the rows.


def celery_app(settings: Settings) -> Celery:
    assert settings.redis_url
    url = settings.redis_url.get_secret_value()
    app = Celery("bestfirst", broker=url, set_as_current=False)
    if url.lower().startswith("rediss:"):  # Celery would accept any certificate
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED}
    timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SOCKET_SECONDS)
    app.conf.update(
        broker_transport_options={**timeouts, "max_retries": 1},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_ignore_result=True,
        task_publish_retry=False,
        # Tickets are acknowledged on receipt, and only by a process that is free to start at once.
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def run_task(work: Coroutine[Any, Any, None], stop_file: Path) -> None:
    """In an event loop of its own. It is cancelled once `stop_file` exists."""

    async def stop() -> bool:
        while not stop_file.exists():  # noqa: ASYNC110, ASYNC240 (another process makes it)
            await asyncio.sleep(_STOP_POLL_SECONDS)
        return True

    try:
        asyncio.run(race(work, stop()))
    except UnavailableError as error:
        log.warning("%s", error)


class Tickets:
    def __init__(self, settings: Settings) -> None:
        assert settings.redis_url
        self._app = celery_app(settings)
        self._redis = Redis.from_url(
            settings.redis_url.get_secret_value(),
            socket_timeout=_SOCKET_SECONDS,
            socket_connect_timeout=_SOCKET_SECONDS,
        )

    def close(self) -> None:
        self._app.close()
        self._redis.close()

    async def send(self, task: str, *arguments: str | int) -> None:
        try:
            await asyncio.to_thread(self._app.send_task, task, arguments, queue=task)
        except (OperationalError, RedisError) as error:
            raise UnavailableError(f"The queue's Redis failed: {error}") from None

    async def top_up(self, store: JobStore) -> None:
        """Leave a ticket for each row that is due: new ones, lapsed ones and those Redis lost."""
        due = {
            JOBS: await store.claims.due(_MOST_WAITING),
            TRAINING: await Runs(store.database).due(),
        }
        for task, rows in due.items():
            try:
                waiting = await asyncio.to_thread(self._redis.llen, task) if rows else 0
            except RedisError as error:
                raise UnavailableError(f"The queue's Redis failed: {error}") from None
            for row in rows[waiting:]:
                await self.send(task, row)

    async def dispatch(self, store: JobStore) -> None:
        with store.signals.watch(QUEUE) as watch:
            while True:
                try:
                    await self.top_up(store)
                except UnavailableError as error:
                    log.warning("Jobs wait in the database. %s", error)
                    await asyncio.sleep(_SWEEP_SECONDS)
                await watch.changed(_SWEEP_SECONDS)
