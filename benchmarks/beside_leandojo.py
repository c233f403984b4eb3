"""What a theorem of about 100 tactics costs on our worker and on LeanDojo, opening included.

LeanDojo runs as our second backend does, without its sleeps between tactics. That backend imports
it for each theorem, which its other users need not do, so the import's time is taken off.
"""

import asyncio
import statistics
import subprocess
import sys
import time

from rich.console import Console

from bestfirst.core.contracts.verifier import RunOptions, Source, State
from bestfirst.core.contracts.wire import Theorem
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environments
from bestfirst.verifier.service import LeanVerifier
from lake_project import committed, write
from workload import THEOREMS, renamed

MEASURED = THEOREMS[::2]


def import_seconds():
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import lean_dojo"], check=True)
    return time.perf_counter() - start


def repository():
    proofs = [
        "\n  ".join([f"{row['statement']} := by", *(s["tactics"][s["gold"]] for s in row["steps"])])
        for row in THEOREMS
    ]
    files = {
        "lakefile.toml": 'name = "s"\ndefaultTargets = ["Steps"]\n[[lean_lib]]\nname = "Steps"\n',
        "lean-toolchain": "leanprover/lean4:v4.33.0\n",
        "Steps.lean": "import Init\n" + "\n".join(proofs) + "\n",
    }
    folder = write(Settings().cache_dir / "tests/steps", files)
    return str(folder), committed(folder)


async def walk(verifier, source, row):
    state, seen = State(source, 0), []
    for step in row["steps"]:
        results = await verifier.run(state, step["tactics"], RunOptions(split=False))
        seen += [result.outcome for result in results]
        state = state.after(step["tactics"][step["gold"]], None)
    return seen


async def compare(verifier, url, commit):
    for row in THEOREMS:
        await walk(verifier, Source(renamed(row)), row)
    ours = theirs = tactics = differing = 0
    for row in MEASURED:
        theorem = Theorem(url=url, commit=commit, file_path="Steps.lean", full_name=row["name"])
        start = time.perf_counter()
        own = await walk(verifier, Source(renamed(row)), row)
        middle = time.perf_counter()
        other = await walk(verifier, Source("", theorem=theorem), row)
        ours, theirs = ours + middle - start, theirs + time.perf_counter() - middle
        tactics += len(own)
        differing += sum(a != b for a, b in zip(own, other, strict=True))
    await verifier.close()
    count = len(MEASURED)
    theirs -= count * statistics.median(import_seconds() for _ in range(3))
    print(
        f"A theorem of {tactics / count:.0f} tactics: {ours / count:.3f} s against LeanDojo's "
        f"{theirs / count:.2f} s, or 1/{theirs / ours:.0f}; {differing} verdicts differ"
    )


if __name__ == "__main__":
    url, commit = repository()
    settings = Settings(workers=1, repositories=[{"url": url, "commits": [commit]}])
    environments = prepare_environments(settings, Console(stderr=True))
    asyncio.run(compare(LeanVerifier(settings, environments), url, commit))
