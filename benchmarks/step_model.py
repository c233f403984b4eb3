"""Rows of `{name, source}` beside a stand-in for a step model, at BESTFIRST_MODEL_URL.

It gives the rows that are proved, by which source, and how busy Lean was in jobs of 2 s or more.
With a stand-in, every figure is a simulation.
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from plain import PlainLean
from support import running

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    lean, jobs = PlainLean(options.project), []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=options.project or "") as server,
    ):
        server.http.timeout = 1000
        for row in map(json.loads, options.rows.read_bytes().splitlines()):
            job = server.prove(row["source"], options.seconds, search={"reuse": False}, wait=900)
            jobs.append(job)
            if job["status"] == "proved":
                lean.seconds(job["result"])
            usage = job["usage"]
            print(row["name"], job["status"], usage["seconds"], usage["lean_busy"], flush=True)
    proved = [job for job in jobs if job["status"] == "proved"]
    sources = Counter("+".join(job["holes"][-1]["found_by"]) for job in proved)
    print(f"Proved {len(proved)} of {len(jobs)}: {dict(sources)}")
    if busy := [job["usage"]["lean_busy"] for job in jobs if job["usage"]["seconds"] >= 2]:
        print(f"Lean is {statistics.median(busy):.0%} busy (median)")
