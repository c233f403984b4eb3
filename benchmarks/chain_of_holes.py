"""`bestfirst fix` on a chain of files with three one-line holes each, beside a clean `lake build`.

    chain_of_holes.py FILES [FOLDER]

The holes are built first, which `fix` would otherwise begin with, so that time is given too. With
a folder, the result is kept there for `nothing_to_do.py`, and is not built again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

from rich.console import Console

from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environment
from nothing_to_do import chain, seconds
from warm import machine

if __name__ == "__main__":
    count, kept = int(sys.argv[1]), sys.argv[2:]
    toolchain = prepare_environment(Settings(), Console(stderr=True)).toolchain
    with tempfile.TemporaryDirectory() as scratch, machine(toolchain) as here:
        project = chain(Path(kept[0] if kept else scratch), count, "by sorry")
        print(f"lake build of the holes: {seconds(here, project, 'lake', 'build'):.1f} s")
        print(f"fix: {seconds(here, project, 'bestfirst', 'fix'):.1f} s", flush=True)
        if not kept:
            shutil.rmtree(project / ".lake/build")
            print(f"lake build of the result: {seconds(here, project, 'lake', 'build'):.1f} s")
