"""What is deleted, by a job's owner or by age, and what stays."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from bestfirst.client import Client, NotFoundError, OverLimitError, ProveRequest
from bestfirst.core.contracts.jobs import JobStatus, Report, Tree, Usage
from bestfirst.core.runtime.tasks import background
from bestfirst.core.settings import Settings
from bestfirst.core.store.claims import LeaseLostError
from bestfirst.core.store.database import Database
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.records import TRAINER, JobRecord
from bestfirst.core.store.schema import charges, jobs, metadata
from bestfirst.core.store.upkeep import prune, upkeep
from support import ENDLESS, keys, running, until
from test_promises import copy_to_postgres, restore


def tree_of(word):
    step = {"tactic": word, "score": -1, "policy": "p", "outcome": "closed", "children": []}
    return Tree(nodes=[{"id": 0, "hole": 0, "goal": word, "tried": [step | {"in_proof": True}]}])


async def finished(store, word, owner="", seconds=0):
    """A job with the word in everything that is stored of it."""
    job = await store.submit(ProveRequest(source=word, budget={"seconds": 10}), owner)
    report = Report(result=word, usage=Usage(seconds=seconds))
    record = JobRecord(f"{owner} {word}", {0: word}, tree_of(word))
    await store.claims.finish(await store.claims.claim(), JobStatus.PROVED, report, [], record)
    return await store.get(job.id, owner)


def everything(database):
    with database.engine.connect() as connection:
        return {t.name: connection.execute(t.select()).all() for t in metadata.sorted_tables}


def age(database, days):
    with database.engine.begin() as connection:
        connection.execute(jobs.update().values(finished_at=jobs.c.finished_at - days * 86400))


async def test_a_job_goes_whole_and_only_for_its_owner(database, tmp_path):
    store = JobStore(database, Settings())
    await finished(store, "common", "ann")
    theirs = await finished(store, "common", "bob")
    before = everything(database)
    job = await finished(store, "classified", "ann")
    with pytest.raises(NotFoundError):
        await store.delete(job.id, "bob")
    assert await store.get(job.id, "ann") == job
    await store.delete(job.id, "ann")
    assert everything(database) | {"charges": []} == before
    assert not [file for file in tmp_path.iterdir() if b"classified" in file.read_bytes()]
    await store.delete(theirs.id, "bob")
    assert [await store.claims.proofs(f"{who} common") for who in ("ann", "bob")] == [
        {0: "common"},
        {},
    ]


async def test_a_deleted_jobs_runner_writes_nothing_and_a_waiter_elsewhere_is_told(database):
    ours, theirs = JobStore(database, Settings()), JobStore(database, Settings())
    job, claim = await ours.submit(ProveRequest(source="a")), await ours.claims.claim()
    await ours.claims.renew(claim, Report(), [], tree_of("a"))
    async with background(upkeep(theirs, Settings())):
        waiting = asyncio.create_task(theirs.wait(job, "", 600))
        await asyncio.sleep(0.3)
        await ours.delete(job.id)
        with pytest.raises(NotFoundError):
            await asyncio.wait_for(waiting, 30)
    with pytest.raises(LeaseLostError):
        record = JobRecord("key", {0: "a"}, tree_of("a"))
        await ours.claims.finish(claim, JobStatus.PROVED, Report(), [], record)
    assert [name for name, rows in everything(database).items() if rows] == ["charges"]


async def test_deleting_gives_back_no_search_time(database):
    store = JobStore(database, Settings(api_keys=keys(ann={"seconds_per_day": 15})))
    await store.delete((await finished(store, "a", "ann", seconds=8)).id, "ann")
    await prune(database, Settings())
    with pytest.raises(OverLimitError, match="7 s"):
        await finished(store, "b", "ann")
    with database.engine.begin() as connection:
        connection.execute(charges.update().values(created_at=charges.c.created_at - 86400))
    assert (await finished(store, "b", "ann")).result == "b"
    await prune(database, Settings())
    assert everything(database)["charges"] == []


def test_a_running_job_is_deleted_over_http(environment, tmp_path):
    with (
        running(tmp_path, api_keys=keys(ann={}, bob={})) as server,
        Client(server.url, "ann") as ann,
        Client(server.url, "bob") as bob,
        ThreadPoolExecutor(1) as thread,
    ):
        job = ann.submit(ProveRequest(source=ENDLESS))
        events = ann.events(job.id)
        next(event for event in events if event.kind == "hole")
        listening = thread.submit(list, events)
        with pytest.raises(NotFoundError):
            bob.delete(job.id)
        assert ann.job(job.id).status is JobStatus.RUNNING
        ann.delete(job.id)
        until(listening.done)
        for call in (ann.job, ann.tree, ann.delete):
            with pytest.raises(NotFoundError):
                call(job.id)
        assert list(ann.jobs()) == []
        kept = ann.prove("example : True := sorry")
        assert ann.cancel(kept.id) == ann.job(kept.id) == kept


@pytest.mark.parametrize(
    ("setting", "days", "left"),
    [(None, 29, [1, 1]), (None, 31, [0, 1]), (math.inf, 999, [1, 1]), (30, 31, [0, 0])],
)
async def test_traces_expire_but_a_training_runs_only_if_asked(database, setting, days, left):
    store = JobStore(database, Settings())
    made = [await finished(store, "a", owner) for owner in ("", TRAINER)]
    age(database, days)
    await prune(database, Settings(keep_trace_days=setting))
    assert [len((await store.tree(job)).nodes) for job in made] == left


async def test_a_service_can_store_no_traces(database):
    store = JobStore(database, Settings(store_traces=False))
    job = await finished(store, "a")
    rows = everything(database)
    assert (job.result, rows["states"], rows["steps"], len(rows["proofs"])) == ("a", [], [], 1)
    assert await store.tree(await finished(store, "b", TRAINER)) == tree_of("b")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("release", ["b499d38", "56b0a29"])
async def test_old_traces_outlive_an_upgrade_and_old_jobs_go_whole(
    request, tmp_path, release, kind
):
    answers, url = restore(release, tmp_path), None
    if kind == "postgres":
        copy_to_postgres(tmp_path, url := request.getfixturevalue("postgres_url"))
    with closing(Database(Settings(data_dir=tmp_path, database_url=url))) as database:
        database.migrate()
        age(database, 999)
        before, store = everything(database), JobStore(database, Settings())
        await prune(database, Settings())
        assert before["steps"] and before["proofs"] and everything(database) == before
        for job_id in answers["jobs"]:
            await store.delete(job_id)
        left = [name for name, rows in everything(database).items() if rows]
        assert sorted(left) == ["charges", "checkpoints", "runs"]
