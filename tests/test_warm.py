"""A warm service serves only clients with its settings, and outlives none of their jobs."""

import asyncio
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from lake_project import write
from reasoner import Reasoner
from standin import serving
from support import ENDLESS, gone, until
from warm import LAKEFILE, machine


@pytest.fixture
def here(environment):
    with machine(environment.toolchain) as made:
        yield made


def column(here, query):
    rows = []
    for file in Path(here.variables["TMPDIR"]).glob("bestfirst-*/*/data/*.sqlite"):
        with closing(sqlite3.connect(file)) as database:
            if database.execute("SELECT 1 FROM sqlite_master WHERE name = 'jobs'").fetchall():
                rows += [row[0] for row in database.execute(query)]
    return rows


async def test_source_goes_to_no_model_that_the_call_did_not_name(here, tmp_path):
    write(tmp_path, {"lakefile.toml": LAKEFILE, "Demo.lean": ENDLESS})
    fix = "bestfirst", "fix", "--planner", "always", "--seconds", "2"
    async with serving(Reasoner()) as model:
        named = {"BESTFIRST_PLANNER_URL": model.url, "BESTFIRST_PLANNER_MODEL": "thinker"}
        await asyncio.to_thread(here.run, tmp_path, *fix, **named)
        asked = len(model.requests)
        assert (await asyncio.to_thread(here.run, tmp_path, *fix)).returncode == 1
        assert len(model.requests) == asked > 0
    assert (len(here.processes()), column(here, "SELECT count(*) FROM steps")) == (2, [0, 0])
    here.run(tmp_path, "bestfirst", "stop")
    assert here.processes() == []


def test_any_exit_of_a_client_cancels_its_job_and_stop_ends_a_stalled_service(here, tmp_path):
    write(tmp_path, {"lakefile.toml": LAKEFILE, "Demo.lean": ENDLESS})
    for count, ending in enumerate((signal.SIGTERM, signal.SIGHUP, signal.SIGKILL), 1):
        with here.start(tmp_path, "bestfirst", "fix", "--seconds", "600") as process:
            until(lambda: "running" in column(here, "SELECT status FROM jobs"))
            process.send_signal(ending)
        until(lambda n=count: column(here, "SELECT status FROM jobs") == ["cancelled"] * n)
    (service,) = here.processes()
    service.suspend()
    assert "stopped" in here.run(tmp_path, "bestfirst", "stop").stdout
    until(lambda: gone(service), 5)
