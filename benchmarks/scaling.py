"""Tactics a second of four concurrent sessions, with everything on one core and on two.

The rounds alternate, since a machine's speed drifts. Two services that share nothing, one on each
core, show the most that the machine allows.
"""

import os
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import call
from pathlib import Path

from support import running
from workload import THEOREMS, Sessions, outcomes

SESSIONS = 4
ROUNDS = 5


def one_round(url):
    """The sessions take theorems from one list, so that none is left running alone at the end."""
    theorems = iter(THEOREMS * SESSIONS)

    def session(_):
        prover = Sessions(url)
        return sum(len(outcomes(prover, theorem)) for theorem in theorems)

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
    ratios = []
    with (
        timer(cores[:1]) as on_one,
        timer(cores[1:2]) as on_other,
        timer(cores[:2]) as on_two,
        ThreadPoolExecutor(2) as both,
    ):
        for _ in range(ROUNDS):
            one, two, apart = on_one(), on_two(), sum(both.map(call, (on_one, on_other)))
            print(f"{one:.0f} tactics/s on one core, {two:.0f} on two, {apart:.0f} apart")
            ratios.append((two / one, apart / one))
    together, apart = map(statistics.median, zip(*ratios, strict=True))
    print(f"Medians: {together:.2f} times one core; two separate services reach {apart:.2f}")
