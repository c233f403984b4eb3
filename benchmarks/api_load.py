"""One API replica on real Postgres and Redis: latency under load, listing, a job's cost."""

import socket
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg

from support import ENDLESS, ROOT, running, until

QUEUED, STREAMS, SAMPLES, COSTED = 1000, 100, 2000, 100
GAUSS = (ROOT / "examples/Gauss.lean").read_text()
# Finished copies of the first job.
COPY = """
INSERT INTO jobs (id, status, created_at, finished_at, attempt, lapses, cancel_requested,
    tree_requested, owner, low_priority, turn, seconds, last_event, report, request)
SELECT md5(random()::text), 'proved', created_at, finished_at, 1, 0, false, false, owner, false, 0,
    0, 0, report, request
FROM jobs, generate_series(1, %s - (SELECT count(*) FROM jobs)) WHERE number = 1
"""


def milliseconds(server, paths):
    times = []
    for path in paths:
        start = time.perf_counter()
        server.http.get(path).raise_for_status()
        times.append((time.perf_counter() - start) * 1000)
    return times


def cpu_seconds(server, name):
    (part,) = server.parts(name)
    return sum(sum(each.cpu_times()[:4]) for each in (part, *part.children()))


def cost(server, database):
    """From the request to the reply. What the idle processes spend meanwhile is included."""
    names = ("api", "postgres", "redis-server")
    size = "SELECT pg_database_size(current_database())"
    server.prove(GAUSS)
    before = [cpu_seconds(server, name) for name in names], database.execute(size).fetchone()[0]
    start = time.monotonic()
    jobs = [server.prove(GAUSS, search={"reuse": False}) for _ in range(COSTED)]
    assert {job["status"] for job in jobs} == {"proved"}
    print(f"A job of {(time.monotonic() - start) / COSTED:.1f} s", end=" ")
    print(f"and {statistics.mean(job['usage']['tactics'] for job in jobs):.0f} tactics costs:")
    for name, spent in zip(names, before[0], strict=True):
        print(f"  {name}: {(cpu_seconds(server, name) - spent) / COSTED * 1000:.1f} ms of CPU")
    print(f"  {(database.execute(size).fetchone()[0] - before[1]) / COSTED / 1000:.0f} kB stored")


def listing(server, database):
    for stored in (1000, 100_000):
        database.execute(COPY, [stored])
        database.execute("ANALYZE")
        for path in ("/jobs", "/jobs?status=error", "/jobs?before=500"):
            median = statistics.median(milliseconds(server, [path] * 200))
            print(f"GET {path} with {stored} jobs stored: {median:.1f} ms")


def latency(server):
    """The workers are busy too, so every process competes for the same cores."""
    body = {"source": ENDLESS, "budget": {"seconds": 600}, "wait": 0}
    running_jobs = 2 * 2
    ids = [server.http.post("/prove", json=body).json()["id"] for _ in range(running_jobs)]
    until(lambda: not server.http.get("/jobs?status=queued").json()["jobs"])
    start = time.monotonic()
    ids += [server.http.post("/prove", json=body).json()["id"] for _ in range(QUEUED)]
    print(f"Submitted {QUEUED / (time.monotonic() - start):.0f} jobs/s, one after another")
    with ExitStack() as streams:
        for job_id in ids[:STREAMS]:
            address = server.http.base_url.host, server.http.base_url.port
            stream = streams.enter_context(socket.create_connection(address))
            stream.sendall(
                f"GET /jobs/{job_id}/events HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
            assert stream.recv(12) == b"HTTP/1.1 200"
        times = milliseconds(server, [f"/jobs/{ids[n % len(ids)]}" for n in range(SAMPLES)])
    cuts = statistics.quantiles(times, n=100)
    print(
        f"GET /jobs/ID with {QUEUED} queued and {STREAMS} streams open: "
        f"median {cuts[49]:.1f} ms, p99 {cuts[98]:.1f} ms"
    )


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), command="stack", max_running_jobs=2) as server,
    ):
        url = server.parts("api")[0].environ()["BESTFIRST_DATABASE_URL"]
        with psycopg.connect(url, autocommit=True) as database:
            cost(server, database)
            listing(server, database)
        latency(server)
