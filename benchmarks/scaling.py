"""Tactics a second of four concurrent sessions, with everything on one core and on two."""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import running
from workload import THEOREMS, Sessions, outcomes

SESSIONS = 4
ROUNDS = 3


def one_round(url):
    def session(_):
        prover = Sessions(url)
        return sum(len(outcomes(prover, theorem)) for theorem in THEOREMS)

    start = time.perf_counter()
    with ThreadPoolExecutor(SESSIONS) as pool:
        return sum(pool.map(session, range(SESSIONS))) / (time.perf_counter() - start)


def rate(cores):
    os.sched_setaffinity(0, cores)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), workers=len(cores)) as server,
    ):
        one_round(server.url)
        return statistics.median(one_round(server.url) for _ in range(ROUNDS))


if __name__ == "__main__":
    cores = sorted(os.sched_getaffinity(0))
    one, two = rate(cores[:1]), rate(cores[:2])
    print(f"{one:.0f} tactics/s on one core, {two:.0f} on two: {two / one:.2f} times")
