"""The subgoal cache: one contract for both kinds, and lemmas shared between processes."""

import asyncio
from contextlib import aclosing

import pytest
from redis import Redis

from bestfirst.apps.stack.servers import free_port
from bestfirst.core.contracts.cache import Entry, GoalStatus
from bestfirst.core.remote.redis_cache import RedisCache
from bestfirst.core.runtime.memory_cache import MemoryCache
from support import running, until

KEEP_SECONDS = 0.5


@pytest.fixture(params=["memory", "redis"])
async def cache(request, redis_url):
    if request.param == "memory":
        yield MemoryCache(KEEP_SECONDS)
        return
    async with aclosing(RedisCache(redis_url, KEEP_SECONDS)) as cache:
        yield cache


async def test_a_goal_goes_from_pending_through_proving_to_proven(cache):
    assert await cache.look("goal") == Entry(GoalStatus.PENDING)
    assert await cache.lease("goal", "one", 60)
    assert await cache.look("goal") == Entry(GoalStatus.PROVING)
    await cache.publish("goal", "exact ⟨rfl, rfl⟩")
    assert await cache.look("goal") == Entry(GoalStatus.PROVEN, "exact ⟨rfl, rfl⟩")
    assert await cache.look("other") == Entry(GoalStatus.PENDING)


async def test_only_its_holder_extends_or_releases_a_lease(cache):
    assert await cache.lease("goal", "one", 60)
    await cache.release("goal", "two")
    assert not await cache.lease("goal", "two", 60)
    assert await cache.lease("goal", "one", 60)
    await cache.release("goal", "one")
    assert await cache.lease("goal", "two", 60)


async def test_no_cancellation_is_lost(cache):
    for turns in range(40):
        task = asyncio.create_task(cache.look("goal"))
        for _ in range(turns):
            await asyncio.sleep(0)
        asked = task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() == asked, turns


async def test_leases_and_proofs_expire(cache):
    await cache.lease("goal", "one", 0.05)
    await cache.publish("old", "rfl")
    await asyncio.sleep(KEEP_SECONDS + 0.1)
    assert await cache.lease("goal", "two", 60)
    assert await cache.look("old") == Entry(GoalStatus.PENDING)


async def test_without_its_redis_the_cache_misses_and_blocks_nobody():
    async with aclosing(RedisCache(f"redis://127.0.0.1:{free_port()}", 60)) as cache:
        await cache.publish("goal", "rfl")
        assert await cache.look("goal") == Entry(GoalStatus.PENDING)
        assert await cache.lease("goal", "one", 60)


def triple(step, variable="n", factor=3):
    return (
        f"def shared : Nat → Nat\n  | 0 => 0\n  | n + 1 => shared n + {step}\n"
        f"theorem t ({variable} : Nat) : shared {variable} = {factor} * {variable} := by sorry\n"
    )


def test_the_key_ignores_names_of_variables_but_not_definitions(server):
    assert server.prove(triple(3))["usage"]["cache_hits"] == 0
    renamed = server.prove(triple(3, "ih"))
    assert (renamed["status"], renamed["usage"]["cache_hits"]) == ("proved", 1)
    other = server.prove(triple(4))
    assert (other["holes"][0]["status"], other["usage"]["cache_hits"]) == ("refuted", 0)


def test_two_processes_share_lemmas_and_survive_each_other(environment, redis_url, tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with (
        running(tmp_path / "a", redis_url=redis_url) as first,
        running(tmp_path / "b", redis_url=redis_url) as second,
        Redis.from_url(redis_url) as redis,
    ):
        assert first.prove(triple(5, factor=5))["status"] == "proved"
        job = second.prove(triple(5, "k", 5))
        assert (job["status"], job["usage"]["cache_hits"]) == ("proved", 1)

        redis.set(until(lambda: redis.keys("bestfirst:proof:*"))[0], "not a proof")
        assert second.prove(triple(5, "j", 5))["status"] == "proved"

        first.http.post("/prove", json={"source": triple(7, factor=7), "wait": 0})
        until(lambda: redis.keys("bestfirst:lease:*"), pause=0.001)
        first.process.kill()
        assert redis.keys("bestfirst:lease:*")
        job = second.prove(triple(7, factor=7), 600)
        assert (job["status"], job["usage"]["cache_hits"]) == ("proved", 0)
        assert job["usage"]["seconds"] < 100  # it would wait 300 s for a holder that lives
