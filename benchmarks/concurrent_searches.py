"""Expansions a second of one search and of many, through the real service and real Lean.

The model is a stand-in for vLLM with a fixed latency. Run from the repository's root:

    PYTHONPATH=tests .venv/bin/python benchmarks/concurrent_searches.py
"""

import argparse
import asyncio
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bestfirst.core.settings import usable_cores
from standin import StandIn, serving
from support import ENDLESS, running


def sample(prompt, seed):
    """Of three samples, one is automation and two lead to goals that no search has seen."""
    if seed % 3 == 0:
        return ("omega", "simp_all", "decide")[seed // 3 % 3], [-0.3], True
    return f"have h{seed} : n ≤ n + {seed} := Nat.le_add_right _ _", [-0.4], True


def lean_seconds(server):
    return sum(sum(process.cpu_times()[:2]) for process in server.descendants())


def measure(server, searches, seconds):
    """Each search is a job of its own, with its own file and seed."""

    def job(number):
        search = {"agents": 1, "seed": time.time_ns() + number, "reuse": False}
        source = ENDLESS.replace("conjecture", f"conjecture{number}")
        return server.prove(
            source, seconds, budget={"expansions": 20}, search=search, planner="off"
        )

    start, before = time.monotonic(), lean_seconds(server)
    with ThreadPoolExecutor(searches) as pool:
        jobs = list(pool.map(job, range(searches)))
    elapsed = time.monotonic() - start
    if failed := [job for job in jobs if job["status"] != "not_proved"]:
        raise SystemExit(f"A job ended as {failed[0]['status']}: {failed[0]['detail']}")
    expansions = sum(job["usage"]["expansions"] for job in jobs)
    tactics = sum(job["usage"]["tactics"] for job in jobs)
    busy = (lean_seconds(server) - before) / elapsed / usable_cores()
    return expansions / elapsed, tactics / elapsed, busy


def compare(url, arguments):
    settings = {"model_url": url, "mix": False, "max_running_jobs": arguments.searches}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), workers=usable_cores(), **settings) as server,
    ):
        measure(server, arguments.searches, 2)  # starts the Lean workers
        rates = []
        for searches in (1, arguments.searches):
            rate, tactics, busy = measure(server, searches, arguments.seconds)
            rates.append(rate)
            print(
                f"{searches:3} at once: {rate:5.1f} expansions/s, {tactics:5.1f} tactics/s, "
                f"Lean used {busy:.0%} of {usable_cores()} cores"
            )
    print(f"{rates[1] / rates[0]:.1f} times as many; load average {os.getloadavg()[0]:.1f}")


async def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--searches", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--latency", type=float, default=0.2)
    arguments = parser.parse_args()
    async with serving(StandIn(sample, seconds=arguments.latency)) as model:
        await asyncio.to_thread(compare, model.url, arguments)


if __name__ == "__main__":
    asyncio.run(main())
