"""The store's contract, on SQLite and on Postgres."""

import asyncio
import random
import time
from collections import Counter

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from bestfirst.core.contracts.errors import (
    BadRequestError,
    ConflictError,
    NotFoundError,
    OverLimitError,
    SetupError,
)
from bestfirst.core.contracts.jobs import JobStatus, ProveRequest, Report, Tree, TreeNode, Usage
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store import claims as claims_module
from bestfirst.core.store import records as records_module
from bestfirst.core.store.claims import LeaseLostError
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.records import JobRecord
from bestfirst.core.store.schema import metadata
from bestfirst.core.store.upkeep import prune, upkeep
from support import keys

REQUEST = ProveRequest(source="example : True := sorry")
TREE = Tree(nodes=[TreeNode(id=0, hole=0, goal="⊢ True", tried=[])])


def request(**fields):
    return ProveRequest(source=REQUEST.source, **fields)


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
    submitted = [(await store.submit(REQUEST)).id for _ in range(10)]
    claims = await asyncio.gather(*(store.claims.claim() for _ in range(30)))
    assert sorted(claim.id for claim in claims if claim) == sorted(submitted)


async def test_a_lapsed_lease_passes_on_and_fences_off_the_old_runner(database):
    store = JobStore(database, Settings(lease_seconds=0.01, max_attempts=2))
    claims, job = store.claims, await store.submit(REQUEST)
    old = await claims.claim()
    await asyncio.sleep(0.05)
    new = await claims.claim()
    assert (new.id, new.attempt) == (job.id, 2)
    with pytest.raises(LeaseLostError):
        await claims.renew(old, Report(), [])
    with pytest.raises(LeaseLostError):
        await claims.finish(old, JobStatus.PROVED, Report())
    await asyncio.sleep(0.05)
    assert await claims.claim() is None
    job = await store.get(job.id)
    assert (job.status, "max_attempts" in job.detail) == (JobStatus.ERROR, True)


async def test_a_job_that_is_handed_back_counts_as_lost_only_after_an_outage(database):
    store = JobStore(database, Settings(max_attempts=1))
    job = await store.submit(REQUEST)
    await store.claims.release(await store.claims.claim())
    await store.claims.release(await store.claims.claim(), lapsed=True)
    assert await store.claims.claim() is None
    assert (await store.get(job.id)).status is JobStatus.ERROR


async def test_cancelling(database):
    store = JobStore(database, Settings())
    running, queued = await store.submit(REQUEST), await store.submit(REQUEST)
    claim = await store.claims.claim()
    assert not (await store.claims.renew(claim, Report(), [])).cancel
    for job in (running, queued):
        await store.cancel(job.id)
    assert (await store.claims.renew(claim, Report(), [])).cancel
    assert (await store.get(queued.id)).status is JobStatus.CANCELLED
    assert await store.claims.claim() is None


async def test_the_queue_has_a_limit_and_the_list_has_pages(database):
    store = JobStore(database, Settings(max_queued_jobs=5))
    submitted = [(await store.submit(REQUEST)).id for _ in range(5)]
    with pytest.raises(OverLimitError, match="max_queued_jobs"):
        await store.submit(REQUEST)
    first = await store.page("", 3)
    second = await store.page("", 3, first.next)
    assert [job.id for job in first.jobs + second.jobs] == submitted[::-1]
    assert second.next is None


async def test_an_owner_sees_only_their_own_jobs(database):
    store = JobStore(database, Settings())
    job = await store.submit(REQUEST, "a")
    assert (await store.page("b", 9)).jobs == []
    with pytest.raises(NotFoundError):
        await store.get(job.id, "b")


async def test_an_idempotency_key_gives_one_job(database):
    store = JobStore(database, Settings())
    jobs = await asyncio.gather(*(store.submit(request(wait=n), "a", "once") for n in range(8)))
    assert len({job.id for job in jobs}) == 1
    assert (await store.submit(REQUEST, "b", "once")).id != jobs[0].id
    with pytest.raises(ConflictError):
        await store.submit(request(planner="off"), "a", "once")


@pytest.mark.parametrize("seed", range(3))
async def test_owners_take_turns_and_low_priority_comes_last(database, seed):
    store = JobStore(database, Settings())
    low = await store.submit(request(priority="low"), "a")
    owners = random.Random(seed).choices("abc", (8, 3, 1), k=20)
    for owner in owners:
        await store.submit(REQUEST, owner)
    served, waiting = Counter(), Counter(owners)
    while waiting := +waiting:
        claim = await store.claims.claim()
        assert served[claim.owner] == min(served[owner] for owner in waiting)
        served[claim.owner] += 1
        waiting[claim.owner] -= 1
        await store.claims.finish(claim, JobStatus.PROVED, Report())
    assert (await store.claims.claim()).id == low.id


async def test_a_keys_limits(database):
    limits = {"running_jobs": 1, "queued_jobs": 2, "job_seconds": 10, "seconds_per_day": 35}
    store = JobStore(database, Settings(api_keys=keys(a=limits)))
    with pytest.raises(BadRequestError, match="job_seconds"):
        await store.submit(request(budget={"seconds": 11}), "a")
    for _ in range(2):
        await store.submit(REQUEST, "a")
    with pytest.raises(OverLimitError, match="queued_jobs"):
        await store.submit(REQUEST, "a")
    claims = await asyncio.gather(*(store.claims.claim() for _ in range(4)))
    (claim,) = filter(None, claims)
    assert claim.seconds == 10
    await store.submit(REQUEST, "a")
    with pytest.raises(OverLimitError, match="seconds_per_day"):
        await store.submit(REQUEST, "a")
    await store.claims.finish(claim, JobStatus.PROVED, Report(usage=Usage(seconds=1)))
    assert await store.claims.claim()
    await store.submit(REQUEST, "a")  # what the first job did not spend has come back


async def test_a_wait_ends_when_another_process_finishes_the_job(database):
    ours, theirs = JobStore(database, Settings()), JobStore(database, Settings())
    job = await ours.submit(REQUEST)
    async with background(upkeep(ours, Settings())), asyncio.timeout(30):
        waiting = asyncio.create_task(ours.wait(job, "", 600))
        await theirs.claims.finish(await theirs.claims.claim(), JobStatus.PROVED, Report())
        assert (await waiting).status is JobStatus.PROVED


async def test_a_running_job_gives_its_tree_when_asked(database):
    store = JobStore(database, Settings())
    job, claim = await store.submit(REQUEST), await store.claims.claim()
    assert (await store.tree(job)).nodes == []
    assert (await store.claims.renew(claim, Report(), [])).tree
    assert not (await store.claims.renew(claim, Report(), [], TREE)).tree
    assert await store.tree(job) == TREE


async def test_old_traces_and_events_go_and_results_stay(database):
    store = JobStore(database, Settings())
    for proof in ("trivial", "exact\0"):
        job, claim = await store.submit(REQUEST), await store.claims.claim()
        findings = JobRecord("same text", {0: proof}, TREE)
        await store.claims.finish(claim, JobStatus.PROVED, Report(result="r"), [], findings)
    job, unfinished = await store.get(job.id), await store.submit(REQUEST)
    await prune(database, Settings(keep_event_days=1, keep_trace_days=1))
    assert (await store.tree(job), len(await store.events(job.id, 0))) == (TREE, 3)
    await asyncio.sleep(0.01)
    await prune(database, Settings(keep_event_days=1e-9, keep_trace_days=1e-9))
    assert ((await store.tree(job)).nodes, await store.events(job.id, 0)) == ([], [])
    assert (await store.get(job.id)).result == "r"
    assert await store.claims.proofs("same text") == {0: "exact\ufffd"}
    assert await store.events(unfinished.id, 0)


async def test_a_long_trace_does_not_outlast_a_lease(database, monkeypatch):
    """Neither its own job's, nor that of another job, which must renew in between."""
    write_batch = claims_module.write_batch
    monkeypatch.setattr(records_module, "_BATCH_ROWS", 1)
    monkeypatch.setattr(
        claims_module, "write_batch", lambda *row: (time.sleep(0.05), write_batch(*row))
    )
    store = JobStore(database, Settings(lease_seconds=2))
    job, _ = await store.submit(REQUEST), await store.submit(REQUEST)
    claim, other = await store.claims.claim(), await store.claims.claim()
    tree = Tree(nodes=[TreeNode(id=at, hole=0, goal="⊢ True", tried=[]) for at in range(100)])
    finish = store.claims.finish(claim, JobStatus.PROVED, Report(), [], JobRecord("", {}, tree))
    async with background(store.claims.hold(other)), background(finish) as finishing:
        while not finishing.done():
            assert await store.claims.claim() is None
            await asyncio.sleep(0.1)
        finishing.result()
    job = await store.get(job.id)
    assert (job.status, await store.tree(job)) == (JobStatus.PROVED, tree)
