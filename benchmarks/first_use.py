"""`bestfirst prove` with a cache that has no worker: an easy theorem, and then a hard one.

The first is proved on the interpreted worker. The second needs parts that come with the native one.
Give a folder to keep that cache.
"""

import sys
import tempfile
import time
from pathlib import Path

from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain.find import find_toolchain
from support import bestfirst

THEOREMS = {
    "An easy proof": "theorem t (a b : Nat) : a + b = b + a := by sorry\n",
    "A loop's proof": "theorem t (xs : List Nat) : xs.foldl (· + 2 * ·) 0 % 2 = 0 := sorry\n",
}

if __name__ == "__main__":
    lean = find_toolchain(Settings()).prefix / "bin/lean"
    with tempfile.TemporaryDirectory() as folder:
        cache, start = sys.argv[1] if sys.argv[1:] else folder, time.perf_counter()
        for title, text in THEOREMS.items():
            (file := Path(folder, "One.lean")).write_text(text)
            run = bestfirst("prove", file, cache_dir=cache, lean=lean)
            assert (run.returncode, b"Check: kernel" in run.stderr) == (0, True), run.stderr
            print(f"{title} after {time.perf_counter() - start:.0f} s", flush=True)
