"""Opens the subgoal cache that the settings ask for."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.runtime.memory_cache import MemoryCache
from bestfirst.core.settings import Settings


@asynccontextmanager
async def open_cache(settings: Settings) -> AsyncIterator[SubgoalCache]:
    if settings.redis_url is None:
        yield MemoryCache(settings.subgoal_seconds)
        return
    from bestfirst.core.remote.redis_cache import RedisCache  # a laptop need not pay for the import

    url = settings.redis_url.get_secret_value()
    async with aclosing(RedisCache(url, settings.subgoal_seconds)) as cache:
        yield cache
