import pytest
from redis import Redis
from rich.console import Console

from bestfirst.cli.servers import redis_server
from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.verifier.environments import Environments, prepare_environment
from bestfirst.verifier.service import LeanVerifier
from support import running, started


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


@pytest.fixture
def database(tmp_path):
    database = Database(tmp_path / "store.sqlite")
    database.migrate()
    yield database
    database.engine.dispose()


@pytest.fixture(scope="session")
def redis_running():
    with started(redis_server(Settings(), Console(stderr=True))) as url:
        yield url


@pytest.fixture
def redis_url(redis_running):
    with Redis.from_url(redis_running) as redis:
        redis.flushall()
    return redis_running
