import pytest
from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.core.store.database import Database
from bestfirst.verifier.environment import prepare_environment
from bestfirst.verifier.service import LeanVerifier
from support import running


@pytest.fixture(scope="session")
def environment():
    return prepare_environment(Settings(), Console(stderr=True))


@pytest.fixture(scope="session")
async def verifier(environment):
    verifier = LeanVerifier(Settings(workers=2), environment)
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
