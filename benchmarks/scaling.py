"""Tactics a second of four concurrent sessions, with everything on one core and on two.

The rounds alternate, since a machine's speed drifts.
"""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from support import running
from workload import THEOREMS, Sessions, outcomes

SESSIONS = 4
ROUNDS = 5


def one_round(url):
    def session(_):
        prover = Sessions(url)
        return sum(len(outcomes(prover, theorem)) for theorem in THEOREMS)

    start = time.perf_counter()
    with ThreadPoolExecutor(SESSIONS) as pool:
        return sum(pool.map(session, range(SESSIONS))) / (time.perf_counter() - start)


@contextmanager
def timer(cores):
    def rate():
        os.sched_setaffinity(0, cores)
        return one_round(server.url)

    os.sched_setaffinity(0, cores)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), workers=len(cores)) as server,
    ):
        rate()
        yield rate


if __name__ == "__main__":
    cores = sorted(os.sched_getaffinity(0))
    with timer(cores[:1]) as on_one, timer(cores[:2]) as on_two:
        rates = [(on_one(), on_two()) for _ in range(ROUNDS)]
    for one, two in rates:
        print(f"{one:.0f} tactics/s on one core, {two:.0f} on two")
    print(f"Median: {statistics.median(two / one for one, two in rates):.2f} times")
