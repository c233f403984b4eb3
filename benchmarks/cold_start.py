"""`bestfirst prove` on a one-line theorem beside plain `lean`, and an idle service's use of a core.

The first is the median of seven runs. The second counts the service and all its Lean processes,
for 20 s, after one job.
"""

import statistics
import tempfile
import time
from pathlib import Path

import psutil

from plain import PlainLean
from support import bestfirst, running

RUNS = 7
IDLE_SECONDS = 20
SOURCE = "theorem t (a b : Nat) : a + b = b + a := by sorry\n"


def cold(file, lean):
    start = time.perf_counter()
    run = bestfirst("prove", file)
    ours = time.perf_counter() - start
    assert run.returncode == 0, run.stderr
    return ours, lean.seconds(run.stdout.decode())


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "One.lean")).write_text(SOURCE)
        lean = PlainLean()
        pairs = [cold(file, lean) for _ in range(RUNS)]
        ours, plain = (statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"Medians: prove {ours:.2f} s, lean {plain:.2f} s: {ours / plain:.1f} times")
        with running(Path(folder)) as server:
            server.prove(SOURCE)
            time.sleep(3)
            processes = [psutil.Process(server.process.pid), *server.descendants()]
            before = cpu_seconds(processes)
            time.sleep(IDLE_SECONDS)
            print(f"Idle: {(cpu_seconds(processes) - before) / IDLE_SECONDS:.2%} of a core")
