"""The Celery messages. One only names a row, so it is safe to lose or to repeat."""

import asyncio
import logging

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError

from bestfirst.core.errors import UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.core.store.claims import Claims
from bestfirst.core.store.signals import QUEUE

log = logging.getLogger(__name__)

# Each is the name of a task, and of its queue.
JOBS = "bestfirst.jobs"
HELP = "bestfirst.help"
TRAINING = "bestfirst.training"

_SOCKET_SECONDS = 5
_SWEEP_SECONDS = 1
_MOST_WAITING = 100  # tickets. The order of the queue is in the rows.


def celery_app(settings: Settings) -> Celery:
    assert settings.redis_url
    app = Celery("bestfirst", broker=settings.redis_url.get_secret_value(), set_as_current=False)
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

    async def top_up(self, claims: Claims) -> None:
        """Leave a ticket for each job that is due: new ones, lapsed ones and those Redis lost."""
        if due := await claims.due(_MOST_WAITING):
            try:
                waiting = await asyncio.to_thread(self._redis.llen, JOBS)
            except RedisError as error:
                raise UnavailableError(f"The queue's Redis failed: {error}") from None
            for job_id in due[waiting:]:
                await self.send(JOBS, job_id)

    async def dispatch(self, claims: Claims) -> None:
        with claims.signals.watch(QUEUE) as watch:
            while True:
                try:
                    await self.top_up(claims)
                except UnavailableError as error:
                    log.warning("Jobs wait in the database. %s", error)
                    await asyncio.sleep(_SWEEP_SECONDS)
                await watch.changed(_SWEEP_SECONDS)
