"""Programs written against a release keep working, and what it stored opens whole.

For each release, `released/` has its public surface (see `surface.py`), a dump of a database that
it wrote, and what it answered about that database.
"""

import json
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa

from bestfirst.core.settings import Settings
from bestfirst.core.store.checkpoints import Registry
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.runs import Runs
from support import ROOT, running, until
from surface import facts

RELEASED = ROOT / "tests/released"
RELEASES = sorted(path.stem for path in RELEASED.glob("*.txt"))


@pytest.mark.parametrize("release", RELEASES)
def test_the_public_surface_only_grows(api, release):
    then = set((RELEASED / f"{release}.txt").read_text().splitlines())
    now = facts(api.get("/openapi.json").json())
    assert sorted(fact for fact in then - now if not fact.startswith("required")) == []
    bodies = {fact.partition(".")[0] for fact in then if fact.startswith("required")}
    assert sorted(fact for fact in now - then if fact.partition(".")[0] in bodies) == []


def within(then, now):
    """Whether all of the earlier reply is in the present one."""
    if isinstance(then, dict):
        return all(key in now and within(value, now[key]) for key, value in then.items())
    if isinstance(then, list):
        return len(then) == len(now) and all(map(within, then, now))
    return then == now


def restore(release, folder):
    with closing(sqlite3.connect(folder / "bestfirst.sqlite")) as connection:
        connection.executescript((RELEASED / f"{release}.sql").read_text())
    return json.loads((RELEASED / f"{release}.json").read_text())


def copy_to_postgres(folder, url):
    """Into the schema of the dump's own revision."""
    with (
        closing(Database(Settings(data_dir=folder))) as old,
        closing(Database(Settings(database_url=url))) as new,
        old.engine.connect() as reading,
    ):
        new.migrate(reading.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        tables = sa.MetaData()
        tables.reflect(reading)
        with new.engine.begin() as writing:
            for table in tables.sorted_tables:
                if table.name != "alembic_version":
                    for row in reading.execute(table.select()):
                        writing.execute(table.insert(), row._asdict())


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", RELEASES)
async def test_a_released_database_opens_whole(request, tmp_path, release, kind):
    answers, url = restore(release, tmp_path), None
    if kind == "postgres":
        copy_to_postgres(tmp_path, url := request.getfixturevalue("postgres_url"))
    with closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database:
        database.migrate()
        store = JobStore(database, Settings())
        for job_id, then in answers["jobs"].items():
            job = await store.get(job_id)
            now = {
                "job": job.model_dump(mode="json"),
                "request": (await store.request(job_id)).model_dump(mode="json"),
                "tree": (await store.tree(job)).model_dump(mode="json"),
                "events": [[at, e.kind, e.data] for at, e in await store.events(job_id, 0)],
            }
            assert within(then, now), job_id
        for key, proofs in answers["proofs"].items():
            assert list((await store.claims.proofs(key)).values()) == proofs
        checkpoints = [each.model_dump(mode="json") for each in await Registry(database).all()]
        assert within(answers["checkpoints"], checkpoints)
        assert await Runs(database).outcomes() == answers["runs"]


@pytest.mark.parametrize("release", RELEASES)
def test_a_job_that_a_release_queued_is_run(environment, tmp_path, release):
    jobs = restore(release, tmp_path)["jobs"]
    (queued,) = [job_id for job_id, then in jobs.items() if then["job"]["status"] == "queued"]
    with running(tmp_path) as server:
        until(lambda: server.http.get(f"/jobs/{queued}").json()["status"] == "proved")
        assert len(server.http.get("/jobs").json()["jobs"]) == len(jobs)
