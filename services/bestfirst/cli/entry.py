"""The `bestfirst` program. The tactic's calls do not wait for the other commands' imports."""

import gc
import sys

# Imports and searches allocate fast and keep most of it. At the default of 700, collections stall.
GC_ALLOCATIONS = 50_000


def main() -> None:
    gc.set_threshold(GC_ALLOCATIONS)
    if sys.argv[1:] == ["goal"]:
        from bestfirst.cli.goal import answer_tactic

        sys.exit(answer_tactic())
    from bestfirst.cli.main import app

    app()
