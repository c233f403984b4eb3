"""Rows of `{name, source}`, one at a time, with the reasoning model that BESTFIRST_PLANNER_* name.

Each row gets 8 drafts or 60 turns with tools, and the time that they need. Every search has one
pass of 40 expansions and a gap has 10 s, so a slow model gives the search no more time. Lemmas go
above the theorem, as under `fix`. Plain `lean` judges each proof.
"""

import argparse
import json
import tempfile
from pathlib import Path

from plain import PlainLean
from support import running

BUDGET = {"passes": 1, "expansions": 40, "step_seconds": 10}


def finished(server, job):
    """The job is stopped once the model has given up."""
    while job["status"] in ("queued", "running"):
        if any(s.startswith("give_up") for hole in job["holes"] for s in hole["model_steps"]):
            server.http.post(f"/jobs/{job['id']}/stop")
        job = server.http.get(f"/jobs/{job['id']}", params={"wait": 2}).json()
    return job


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--log", type=argparse.FileType("w"), help="gets each job")
    options = parser.parse_args()
    lean = PlainLean(options.project)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=options.project or "", planner_rounds=8) as server,
    ):
        server.http.timeout = None
        for row in map(json.loads, options.rows.read_bytes().splitlines()):
            fields = {"budget": dict(BUDGET), "planner": "always", "search": {"reuse": False}}
            job = server.prove(row["source"], 3000, **fields, lemmas="above", wait=0)
            job = finished(server, job)
            job["row"] = row["name"]
            if job["status"] == "proved":
                lean.seconds(job["result"])
            usage = job["usage"]
            counts = {key: count for key, count in usage.items() if key.startswith("planner_")}
            print(row["name"], job["status"], counts, flush=True)
            if options.log:
                print(json.dumps(job), file=options.log, flush=True)


if __name__ == "__main__":
    main()
