"""The queue and the sessions, on real Redis."""

import asyncio
import ssl
from contextlib import aclosing, closing

import pytest
from redis import Redis

from bestfirst.api.redis_sessions import RedisSessions
from bestfirst.api.session_store import MemorySessions
from bestfirst.apps.stack.servers import free_port
from bestfirst.core.contracts.errors import NotFoundError, OverLimitError, UnavailableError
from bestfirst.core.contracts.jobs import ProveRequest
from bestfirst.core.contracts.verifier import Source, State
from bestfirst.core.remote.tickets import JOBS, Tickets
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import JobStore

REQUEST = ProveRequest(source="example : True := sorry")


async def test_every_due_job_has_one_ticket_whatever_redis_loses(database, redis_url):
    settings = Settings(redis_url=redis_url, lease_seconds=0.5)
    store = JobStore(database, settings)
    with closing(Tickets(settings)) as tickets, Redis.from_url(redis_url) as redis:

        async def after_top_up():
            await tickets.top_up(store)
            return redis.llen(JOBS)

        for _ in range(3):
            await store.submit(REQUEST)
        assert [await after_top_up(), await after_top_up()] == [3, 3]
        await store.claims.claim()
        redis.flushall()
        assert await after_top_up() == 2
        await asyncio.sleep(0.6)
        assert await after_top_up() == 3


async def test_a_job_is_kept_while_redis_is_down(database):
    settings = Settings(redis_url=f"redis://127.0.0.1:{free_port()}")
    store = JobStore(database, settings)
    job = await store.submit(REQUEST)
    with closing(Tickets(settings)) as tickets, pytest.raises(UnavailableError, match="Redis"):
        await tickets.top_up(store)
    assert await store.claims.due(9) == [job.id]


@pytest.fixture(params=["memory", "redis"])
async def sessions(request, redis_url):
    limits = {"max_sessions": 1, "session_states": 3, "session_idle_seconds": 1}
    settings = Settings(redis_url=redis_url, **limits)
    if request.param == "memory":
        yield MemorySessions(settings)
        return
    async with aclosing(RedisSessions(settings)) as store:
        yield store


async def test_the_sessions_contract(sessions):
    root = State(Source("⊢", owner="a"), 0)
    own = await sessions.create("a", [root])
    assert await sessions.extend("a", own, [root.after("intro h", None)]) == 1
    assert await sessions.state("a", own, 1) == root.after("intro h", None)
    for owner, number in (("b", 0), ("a", 2), ("a", -1), ("a", 2**70)):
        with pytest.raises(NotFoundError):
            await sessions.state(owner, own, number)
    await sessions.extend("a", own, [root])
    with pytest.raises(OverLimitError, match="session_states"):
        await sessions.state("a", own, 0)
    with pytest.raises(OverLimitError, match="max_sessions"):
        await sessions.create("a", [root])
    await sessions.delete("b", await sessions.create("b", [root]))
    await sessions.create("b", [root])
    await asyncio.sleep(1.1)
    with pytest.raises(NotFoundError):
        await sessions.delete("a", own)
    await sessions.create("a", [root])


@pytest.mark.parametrize("trusted", [False, True])
async def test_a_tls_redis_gets_the_password_only_if_its_certificate_is_trusted(tmp_path, trusted):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    made = await asyncio.create_subprocess_exec(
        "openssl", *words.split(), "-keyout", key, "-out", certificate
    )
    assert await made.wait() == 0
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    heard = []

    async def listen(reader, writer):
        heard.append(await reader.read(1000))
        writer.close()

    async with await asyncio.start_server(listen, "127.0.0.1", ssl=context, port=0) as server:
        url = f"rediss://:secret@127.0.0.1:{server.sockets[0].getsockname()[1]}/0"
        url += f"?ssl_ca_certs={certificate}" if trusted else ""
        with closing(Tickets(Settings(redis_url=url))) as tickets, pytest.raises(UnavailableError):
            await tickets.send(JOBS, "job")
    assert any(b"secret" in each for each in heard) == trusted
