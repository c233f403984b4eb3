"""A table of the built-in rules, from the logs of `real_files.py`.

For each rule: how often it was tried, in how many rows' proofs it was as the search found them, and
its share of the tactics' time.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from bestfirst.tactic.builtin.policy import WEIGHTS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, nargs="+")
    tried, rows, seconds = Counter(), Counter(), Counter()
    for log in parser.parse_args().logs:
        for job in map(json.loads, log.read_bytes().splitlines()):
            rows.update({rule for rule, _, in_proof in job["steps"] if in_proof})
            for rule, spent, _ in job["steps"]:
                tried[rule] += 1
                seconds[rule] += spent or 0
    print("| Rule | Tried | Proofs | Time |\n|---|---|---|---|")
    for rule in sorted(tried.keys() & WEIGHTS.keys(), key=lambda rule: (-rows[rule], rule)):
        print(
            f"| `{rule}` | {tried[rule]:,} | {rows[rule]} | {seconds[rule] / seconds.total():.1%} |"
        )
    print("\nNever tried:", ", ".join(f"`{rule}`" for rule in WEIGHTS if not tried[rule]))


if __name__ == "__main__":
    main()
