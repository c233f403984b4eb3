"""Draws rows from the modules and chapters that `trainer/unseen.toml` keeps for measuring learning.

It writes `library.jsonl`, `batteries.jsonl` and `foundations.jsonl`. Only theorems with a tactic
proof in the first 30,000 characters of their file are drawn, since each check compiles that part.
"""

import argparse
import json
import random
from pathlib import Path

from bestfirst.core.settings import Settings
from bestfirst.trainer.problems import UNSEEN, problems_in
from bestfirst.verifier.toolchain.find import find_toolchain

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batteries", type=Path, help="its folder")
    parser.add_argument("practice", type=Path, help="the rows of Software Foundations")
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    sets = {
        "library": (find_toolchain(Settings()).sources / "Init/Data", 120),
        "batteries": (options.batteries / "Batteries", 90),
        "foundations": (options.practice, 90),
    }
    for name, (path, count) in sets.items():
        found = [p for p in problems_in(path, None, 30_000) if p.module in UNSEEN["measured"]]
        drawn = sorted(random.Random(0).sample(range(len(found)), count))
        rows = (json.dumps({"name": found[at].id, "source": found[at].source}) for at in drawn)
        (options.out / f"{name}.jsonl").write_text("\n".join(rows) + "\n")
