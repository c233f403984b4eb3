import asyncio

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bestfirst.core.errors import OverLimitError, SetupError
from bestfirst.core.jobs import JobStatus, ProveRequest, Report
from bestfirst.core.settings import Settings
from bestfirst.core.store.jobs import JobStore, LeaseLostError
from bestfirst.core.store.schema import metadata

REQUEST = ProveRequest(source="example : True := sorry")


def test_the_migrations_make_the_declared_schema(database):
    with database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_from_a_newer_release_is_refused(database):
    with database.engine.begin() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(SetupError, match="newer"):
        database.migrate()


async def test_each_job_is_claimed_once(database):
    store = JobStore(database, Settings())
    submitted = [await store.submit(REQUEST) for _ in range(10)]
    claims = await asyncio.gather(*(store.claim() for _ in range(30)))
    assert sorted(claim.id for claim in claims if claim) == sorted(submitted)


async def test_a_lapsed_lease_passes_on_and_fences_off_the_old_runner(database):
    store = JobStore(database, Settings(lease_seconds=0.01, max_attempts=2))
    job_id = await store.submit(REQUEST)
    old = await store.claim()
    await asyncio.sleep(0.05)
    new = await store.claim()
    assert (new.id, new.attempt) == (job_id, 2)
    with pytest.raises(LeaseLostError):
        await store.renew(old, Report(), [])
    with pytest.raises(LeaseLostError):
        await store.finish(old, JobStatus.PROVED, Report())
    await asyncio.sleep(0.05)
    assert await store.claim() is None
    job = await store.get(job_id)
    assert (job.status, "max_attempts" in job.detail) == (JobStatus.ERROR, True)


async def test_a_released_job_is_not_counted_as_lost(database):
    store = JobStore(database, Settings(max_attempts=1))
    await store.submit(REQUEST)
    await store.release(await store.claim())
    assert (await store.claim()).attempt == 2


async def test_cancelling(database):
    store = JobStore(database, Settings())
    running, queued = await store.submit(REQUEST), await store.submit(REQUEST)
    claim = await store.claim()
    assert not await store.renew(claim, Report(), [])
    for job_id in (running, queued):
        await store.cancel(job_id)
    assert await store.renew(claim, Report(), [])
    assert (await store.get(queued)).status is JobStatus.CANCELLED
    assert await store.claim() is None


async def test_the_queue_has_a_limit_and_the_list_has_pages(database):
    store = JobStore(database, Settings(max_queued_jobs=5))
    submitted = [await store.submit(REQUEST) for _ in range(5)]
    with pytest.raises(OverLimitError, match="max_queued_jobs"):
        await store.submit(REQUEST)
    first = await store.page(3, None, None)
    second = await store.page(3, first.next, None)
    assert [job.id for job in first.jobs + second.jobs] == submitted[::-1]
    assert second.next is None
