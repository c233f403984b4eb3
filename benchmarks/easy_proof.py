"""A warm `/prove` of an easy theorem, with its final check, beside plain `lean` on the result."""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain.find import find_toolchain
from support import running

REQUESTS = 15
PAUSE_SECONDS = 1  # in which the service starts the next check's process


def measure(server, lean, number):
    source = f"theorem t (a b : Nat) : a + b + {number} = b + {number} + a := by sorry"
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    job = server.prove(source, search={"reuse": False})
    ours = time.perf_counter() - start
    assert job["status"] == "proved", job
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    subprocess.run([lean, "--stdin"], input=job["result"].encode(), check=True)
    return ours, time.perf_counter() - start


if __name__ == "__main__":
    lean = find_toolchain(Settings()).prefix / "bin/lean"
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as server:
        _, *pairs = [measure(server, lean, number) for number in range(REQUESTS + 1)]
    ours, plain = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"Medians: /prove {ours:.3f} s, lean {plain:.3f} s: {ours / plain:.2f} times")
