"""Rows of `{name, source, only?}` with broken proofs, one at a time on one warm service.

It gives how many proofs were broken and how many were repaired. Plain `lean` judges each file that
has none left. A repair's size is the lines that it changes, adds or removes.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

from plain import PlainLean
from support import running


def changed_lines(repair):
    old, new = (repair[key].split("\n") for key in ("original", "replacement"))
    changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for kind, a, b, c, d in changes if kind != "equal")


def is_counted(hole):
    return hole["repair"] and hole["status"] != "skipped"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--log", type=argparse.FileType("w"), help="gets each job")
    options = parser.parse_args()
    lean, statuses, repairs = PlainLean(options.project), Counter(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=options.project or "") as server,
    ):
        server.http.timeout = 1000
        for row in map(json.loads, options.rows.read_bytes().splitlines()):
            fields = {"repair": True, "search": {"reuse": False}, "wait": 900}
            fields |= {"only": row.get("only", []), "budget": {"seconds_each": options.seconds}}
            job = server.prove(row["source"], None, **fields) | {"row": row["name"]}
            if job["status"] == "proved" and "only" not in row:
                lean.seconds(job["result"])
            statuses[job["status"]] += 1
            repairs += [hole["repair"] for hole in job["holes"] if is_counted(hole)]
            if options.log:
                print(json.dumps(job), file=options.log, flush=True)
    sizes = [changed_lines(repair) for repair in repairs if repair["replacement"]]
    print(f"Rows: {dict(statuses)}")
    print(f"Repaired {len(sizes)} of {len(repairs)} broken proofs")
    if sizes:
        print(f"A repair changes {statistics.median(sizes):g} lines (median)")


if __name__ == "__main__":
    main()
