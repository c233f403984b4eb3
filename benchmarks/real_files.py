"""Rows of `{name, source}` from a real project, one at a time on one warm service.

It gives the rows that are proved, the share of Lean's time that tactics get in the other rows'
jobs (from `/metrics`), and a proved row's time beside that of plain `lean` on its result. A second
share, from `usage.lean_seconds`, leaves out the work that comes before a search or after it.
"""

import argparse
import json
import re
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from plain import PlainLean
from support import running

_SPENT = re.compile(r'^bestfirst_lean_seconds_sum\{op="(\w+)"\} (\S+)', re.MULTILINE)


def lean_seconds(server):
    found = _SPENT.findall(server.http.get("/metrics").text)
    return Counter({kind: float(seconds) for kind, seconds in found})


def measure(server, lean, row, seconds):
    before, start = lean_seconds(server), time.perf_counter()
    job = server.prove(row["source"], seconds, search={"reuse": False}, wait=900)
    job |= {"row": row["name"], "request_seconds": time.perf_counter() - start}
    job["spent"] = lean_seconds(server) - before
    if job["status"] == "proved":
        job["plain_seconds"] = lean.seconds(job["result"])
    tree = server.http.get(f"/jobs/{job['id']}/tree").json()
    tried = [step for node in tree["nodes"] for step in node["tried"]]
    job["steps"] = [(step.get("rule"), step.get("seconds"), step["in_proof"]) for step in tried]
    return job


def summarise(jobs):
    proved = [job for job in jobs if job["status"] == "proved"]
    refuted = sum(any(hole["status"] == "refuted" for hole in job["holes"]) for job in jobs)
    print(f"Proved {len(proved)} of {len(jobs)}, and refuted {refuted}")
    if proved:
        ratios = [job["request_seconds"] / job["plain_seconds"] for job in proved]
        warned = sum(any(" of the result: " in each for each in job["warnings"]) for job in proved)
        print(f"Lean has a new warning for {warned} of them")
        print(f"A proved row takes {statistics.median(ratios):.2f} times plain lean (median)")
    if failed := [job for job in jobs if job["status"] == "not_proved"]:
        spent = sum((Counter(job["spent"]) for job in failed), Counter())
        shares = [f"{kind} {seconds / spent.total():.0%}" for kind, seconds in spent.most_common()]
        print(f"Lean's time in failed searches: {', '.join(shares)}")
        own = sum((Counter(job["usage"].get("lean_seconds")) for job in failed), Counter())
        if searching := own.total() - own["imports"] - own["file"] - own["check"]:
            print(f"Without imports, loading and checks: tactics {own['tactics'] / searching:.0%}")
        tactics = statistics.median(job["usage"]["tactics"] for job in failed)
        print(f"A failed search tries {tactics:.0f} tactics (median)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--log", type=argparse.FileType("w"), help="gets each job")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.rows.read_bytes().splitlines()]
    lean, jobs = PlainLean(options.project), []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=options.project or "") as server,
    ):
        server.http.timeout = 1000
        for row in rows:
            jobs.append(measure(server, lean, row, options.seconds))
            if options.log:
                print(json.dumps(jobs[-1]), file=options.log, flush=True)
    summarise(jobs)


if __name__ == "__main__":
    main()
