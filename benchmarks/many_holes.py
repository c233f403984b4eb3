"""`bestfirst prove --seconds 10` on a file of one-line holes, beside plain `lean` on the result.

The argument is the number of holes, 300 by default. The ratio is the median of three runs.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from plain import PlainLean
from support import bestfirst

RUNS = 3


def measure(file, lean):
    start = time.perf_counter()
    result = bestfirst("prove", file, "--seconds", "10").stdout.decode()
    ours = time.perf_counter() - start
    left = result.count("sorry")
    return left, ours, lean.seconds(result.replace("sorry", "omega"))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    lines = [f"theorem t{n} (a : Nat) : a + {n} = {n} + a := by sorry\n" for n in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "Holes.lean")).write_text("".join(lines))
        runs = [measure(file, PlainLean()) for _ in range(RUNS)]
    for left, ours, plain in runs:
        print(f"Proved {count - left} of {count} in {ours:.1f} s; lean takes {plain:.1f} s")
    print(f"{statistics.median(ours / plain for _, ours, plain in runs):.2f} times")
