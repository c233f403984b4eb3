"""A hole at the end of a long file, from request to verdict, beside plain `lean` on the result.

The arguments are numbers of declarations, 500 and 5,000 by default. A fifth of them are
definitions. The service is running, and has seen no line of the file.
"""

import sys
import tempfile
import time
from pathlib import Path

from plain import PlainLean
from support import running

GROUP = """\
def f{n} (a : Nat) : Nat := a + {n}
theorem f{n}_eq (a : Nat) : f{n} a = a + {n} := rfl
theorem f{n}_ge (a : Nat) : a ≤ f{n} a := by simp [f{n}]
theorem f{n}_add (a b : Nat) : f{n} (a + b) = f{n} a + b := by unfold f{n}; omega
theorem f{n}_inj (a b : Nat) (h : f{n} a = f{n} b) : a = b := by simpa [f{n}] using h
"""


def source(count):
    groups = "".join(GROUP.format(n=n) for n in range(count // 5))
    hole = "theorem last (a : Nat) : f1 a = f0 a + 1 := by sorry\n"
    return f"namespace N{count}\n{groups}{hole}"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, running(Path(folder)) as server:
        server.http.timeout = 1000
        for count in map(int, sys.argv[1:] or (500, 5000)):
            time.sleep(1)  # in which the service starts the next check's process
            start = time.perf_counter()
            job = server.prove(source(count), wait=900)
            ours = time.perf_counter() - start
            assert job["status"] == "proved", job["detail"] or job["holes"]
            plain = PlainLean().seconds(job["result"])
            print(f"{count}: /prove {ours:.1f} s, lean {plain:.1f} s: {ours / plain:.2f} times")
