"""An easy proof, lemma selection after a restart, and memory, on a library of Mathlib's size.

The library is made once, in the given folder. `large_library/Generate.lean` writes its modules.
"""

import argparse
import asyncio
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
from rich.console import Console

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import Source, State
from bestfirst.core.settings import Settings
from bestfirst.verifier.environments.registry import prepare_environment
from support import running, verifier_with

REQUESTS = 5
HEADER = "import Large\n"
NEEDS_A_LEMMA = """\
open Large in
theorem t {α : Type} [Level7 α] (a b : α) : M7.f0 a b = M7.f0 b a := by sorry
"""


def generate(folder, modules):
    shutil.copytree(Path(__file__).with_suffix(""), folder, dirs_exist_ok=True)
    (folder / "lakefile.toml").write_text('name = "large"\n[[lean_lib]]\nname = "Hierarchy"\n')
    toolchain = prepare_environment(Settings(), Console(stderr=True)).toolchain
    for words in (["build", "Hierarchy"], ["env", "lean", "--run", "Generate.lean", str(modules)]):
        subprocess.run(["lake", *words], cwd=folder, env=toolchain.variables, check=True)


def easy_proof(server, header, pause):
    """The median time. In a pause, the service starts the next check's process."""
    times = []
    for number in range(REQUESTS + 1):
        text = f"{header}theorem t (a b : Nat) : a + b + {number} = b + {number} + a := by sorry"
        time.sleep(pause)
        start = time.perf_counter()
        assert server.prove(text, search={"reuse": False})["status"] == "proved"
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


async def lemmas(environment):
    """The seconds for the imports and then for lemmas, and the largest worker's megabytes."""
    async with verifier_with(environment) as verifier:
        source, start = Source(HEADER + NEEDS_A_LEMMA), time.perf_counter()
        assert (await verifier.open(source)).problem is None
        imported = time.perf_counter()
        await verifier.index(HEADER)
        found = await questions.premises(verifier, State(source, 0))
        assert any(step.closes for step in found.steps)
        seconds = imported - start, time.perf_counter() - imported
        return *seconds, largest_child(psutil.Process())


def largest_child(parent):
    sizes = [each.memory_info() for each in parent.children(recursive=True)]
    return max(size.rss - size.shared for size in sizes) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--modules", type=int, default=3000, help="of 100 theorems each")
    options = parser.parse_args()
    if not (options.folder / ".lake/build/lib/lean/Large.olean").exists():
        generate(options.folder, options.modules)
    environment = prepare_environment(Settings(), Console(stderr=True), options.folder)
    for start in ("First start", "Restart"):
        imports, selection, megabytes = asyncio.run(lemmas(environment))
        print(
            f"{start}: imports {imports:.1f} s, lemmas {selection:.1f} s later, {megabytes:.0f} MB"
        )
    with (
        tempfile.TemporaryDirectory() as data,
        running(Path(data), project=options.folder) as server,
    ):
        for pause in (imports + 1, 0):
            without, large = (easy_proof(server, header, pause) for header in ("", HEADER))
            print(f"An easy proof after {pause:.1f} s idle: {large:.3f} s, {without:.3f} s without")
        assert server.prove(HEADER + NEEDS_A_LEMMA)["status"] == "proved"
        print(f"The largest worker has {largest_child(psutil.Process(server.process.pid)):.0f} MB")


if __name__ == "__main__":
    main()
