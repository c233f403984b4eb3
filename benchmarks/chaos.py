"""Submits jobs to the stack while its processes are killed in turn, and counts the losses."""

import json
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from support import gone, running, until

JOBS = 200
VICTIMS = ("verifier", "search", "tactic", "redis-server", "api", "planner", "postgres")
ROUNDS = 2
PATIENCE_SECONDS = 180
KINDS = [
    ("theorem t (a b : Nat) : a + b + {n} = b + {n} + a := by sorry", "proved"),
    ("theorem t (p q : Prop) (h : p ∧ q) : q ∧ {n} = {n} ∧ p := by sorry", "proved"),
    (
        "def f : Nat → Nat\n  | 0 => {n}\n  | k + 1 => f k + 2\n"
        "theorem t (k : Nat) : f k = 2 * k + {n} := by sorry",
        "proved",
    ),
    ("theorem t (a : Nat) : a + {n} < a := by sorry", "not_proved"),
    ("theorem t : missing.name {n} := by sorry", "invalid"),
]


def call(server, method, path, **options):
    """As a client would: again and again, while the service is away."""

    def attempt():
        with suppress(httpx.TransportError):
            reply = server.http.request(method, path, **options)
            return reply.status_code < 500 and reply

    reply = until(attempt, PATIENCE_SECONDS, 0.2)
    reply.raise_for_status()
    return reply


def submit(server, number):
    source, expected = KINDS[number % len(KINDS)]
    body = {"source": source.format(n=number), "search": {"reuse": False}, "wait": 0}
    reply = call(server, "POST", "/prove", json=body, headers={"Idempotency-Key": str(number)})
    return reply.json()["id"], expected


def kill(server, name, turn, seen):
    """Returns once a new process has taken the victim's place."""
    before = server.parts(name)
    seen.update(server.descendants())
    before[turn % len(before)].kill()
    until(lambda: len(now := server.parts(name)) == len(before) and set(now) != set(before))
    print(f"killed {name}", flush=True)


def ends(server, job_id):
    lines = call(server, "GET", f"/jobs/{job_id}/events").text.splitlines()
    told = [json.loads(line[5:])["status"] for line in lines if line.startswith('data: {"status"')]
    return [status for status in told if status not in ("queued", "running")], told.count("running")


def explain(server, job):
    print(job, *(record for record in server.records() if record["job"] == job["id"]), sep="\n")


def run(server, seen):
    kills = [(name, turn) for turn in range(ROUNDS) for name in VICTIMS]
    accepted = []
    with ThreadPoolExecutor(4) as pool:
        for at, (name, turn) in enumerate(kills):
            batch = [pool.submit(submit, server, n) for n in range(at, JOBS, len(kills))]
            batch[len(batch) // 2].result()
            time.sleep(1)  # some of the batch is now running, and some is queued
            kill(server, name, turn, seen)
            accepted += [future.result() for future in batch]
            call(server, "GET", f"/jobs/{accepted[-len(batch)][0]}?wait=30")
    deadline = time.monotonic() + PATIENCE_SECONDS
    listed = call(server, "GET", "/jobs?limit=200").json()
    counts = Counter(accepted=len(accepted), doubled=int(listed["next"] is not None))
    for job_id, expected in accepted:
        if job_id not in {job["id"] for job in listed["jobs"]}:
            counts["lost"] += 1
            continue
        while not (job := call(server, "GET", f"/jobs/{job_id}?wait=5").json())["finished_at"]:
            if time.monotonic() > deadline:
                counts["stuck"] += 1
                explain(server, job)
                break
        else:
            endings, starts = ends(server, job_id)
            counts.update(ended_once=len(endings) == 1, ran_again=starts > 1)
            if job["status"] != expected:
                counts["wrong"] += 1
                explain(server, job)
    seen.update(server.descendants())
    return counts


def main():
    seen: set[psutil.Process] = set()
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), command="stack") as server:
        counts = run(server, seen)
    time.sleep(1)
    counts["processes_left"] = sum(process.is_running() and not gone(process) for process in seen)
    faults = ("wrong", "lost", "doubled", "stuck", "processes_left")
    names = ("accepted", "ended_once", "ran_again", *faults)
    print(", ".join(f"{name.replace('_', ' ')} {counts[name]:d}" for name in names))
    return counts["ended_once"] != JOBS or any(counts[name] for name in faults)


if __name__ == "__main__":
    sys.exit(main())
