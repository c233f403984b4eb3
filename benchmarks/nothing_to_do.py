"""`bestfirst fix` beside `lake build`, on a built chain of 300 files with nothing to do.

Each time is the median of five runs. Give a folder to keep the project for the next run.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environment
from lake_project import write
from warm import LAKEFILE, machine

FILES = 300
RUNS = 5


def chain(folder, count, proof):
    """Each file imports the one before, and has three one-line theorems."""
    files = {"lakefile.toml": LAKEFILE, "Demo.lean": f"import Demo.F{count - 1}\n"}
    for at in range(count):
        lines = [f"import Demo.F{at - 1}"] if at else []
        lines += [f"theorem t{at}_{n} (a : Nat) : a < a + {at + n} := {proof}" for n in (1, 2, 3)]
        files[f"Demo/F{at}.lean"] = "\n".join([*lines, ""])
    return write(folder, files)


def seconds(here, project, *words):
    start = time.perf_counter()
    run = here.run(project, *words)
    assert run.returncode == 0, run.stdout + run.stderr
    return time.perf_counter() - start


if __name__ == "__main__":
    toolchain = prepare_environment(Settings(), Console(stderr=True)).toolchain
    with tempfile.TemporaryDirectory() as scratch, machine(toolchain) as here:
        project = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not (project / "lakefile.toml").exists():
            chain(project, FILES, "by omega")
        seconds(here, project, "lake", "build")
        for words in (("lake", "build"), ("bestfirst", "fix")):
            median = statistics.median(seconds(here, project, *words) for _ in range(RUNS))
            print(f"{' '.join(words)}: {median:.2f} s")
