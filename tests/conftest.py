import os
import signal
import uuid
from contextlib import closing

import psycopg
import pytest
from redis import Redis
from rich.console import Console

from bestfirst.apps.stack.servers import postgres_server, redis_server
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.search.graph.nodes import Graph
from bestfirst.verifier.environments.registry import Environments, prepare_environment
from bestfirst.verifier.service import LeanVerifier
from support import answers, running, started, until

# A shell's background job ignores SIGINT, and `nohup` SIGHUP. So would the programs under test.
signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
# torch's threads spin while they wait for each other, which is slow on cores that are shared.
os.environ["OMP_NUM_THREADS"] = "1"
Graph.checks_invariants = True


@pytest.fixture(scope="session")
def environment():
    return prepare_environment(Settings(), Console(stderr=True))


@pytest.fixture(scope="session")
async def verifier(environment):
    verifier = LeanVerifier(Settings(workers=2), Environments(environment))
    yield verifier
    await verifier.close()


@pytest.fixture(scope="session")
def server(environment, tmp_path_factory):
    """The real program, on a port of its own."""
    with running(tmp_path_factory.mktemp("data")) as server:
        yield server


@pytest.fixture
def api(server):
    return server.http


@pytest.fixture(scope="session")
def postgres_running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("postgres") / "own"
    with started(postgres_server(folder, Settings(), Console(stderr=True))) as url:
        until(lambda: answers(url))
        yield url


@pytest.fixture
def postgres_url(postgres_running):
    """Of an empty database."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_running, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    return postgres_running.removesuffix("postgres") + name


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    url = request.getfixturevalue("postgres_url") if request.param == "postgres" else None
    with closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database:
        database.migrate()
        yield database


@pytest.fixture(scope="session")
def redis_running():
    with started(redis_server(Settings(), Console(stderr=True))) as url:
        yield url


@pytest.fixture
def redis_url(redis_running):
    with Redis.from_url(redis_running) as redis:
        redis.flushall()
    return redis_running
