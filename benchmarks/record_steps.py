"""Runs authors' proofs through `/sessions`, and prints their {state, tactic} pairs.

    record_steps.py ROWS.jsonl PROJECT RECORDED.jsonl > ANSWERS.jsonl

A row has a `source` with one hole, and its author's `proof` as a tactic block. A step is one tactic
of the block, and a bullet's tactics are steps too. RECORDED gets the rows whose steps close the
goal. A stand-in for a step model can then give the pairs as its good answers.
"""

import json
import re
import sys
import tempfile
import textwrap
from pathlib import Path

from support import running

_STEP = re.compile(r"^(?=[^\s|<])", re.MULTILINE)


def steps_of(block, *, open_bullets):
    for step in filter(None, map(str.rstrip, _STEP.split(textwrap.dedent(block)))):
        if open_bullets and step.startswith(("· ", ". ")):
            yield from steps_of(f"  {step[2:]}", open_bullets=True)
        elif not step.startswith("--"):
            yield step


def record(http, source, steps):
    session = http.post("/sessions", json={"source": source}).json()
    at, pairs = session["holes"][-1], []
    for step in steps:
        body = {"state": at["state"], "tactics": [step]}
        pairs.append({"state": at["goal"], "tactic": step})
        (at,) = http.post(f"/sessions/{session['id']}/run", json=body).json()["results"]
        if at["outcome"] != "open":
            break
    http.delete(f"/sessions/{session['id']}")
    return pairs if at.get("outcome") == "closed" else []


if __name__ == "__main__":
    rows, project, recorded = map(Path, sys.argv[1:])
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=project) as server,
        recorded.open("w") as kept,
    ):
        for row in map(json.loads, rows.read_bytes().splitlines()):
            ways = (list(steps_of(row["proof"], open_bullets=way)) for way in (True, False))
            pairs = next(filter(None, (record(server.http, row["source"], s) for s in ways)), [])
            print(f"{row['name']}: {len(pairs)} steps", file=sys.stderr)
            sys.stdout.writelines(f"{json.dumps(pair)}\n" for pair in pairs)
            kept.writelines([f"{json.dumps(row)}\n"] if pairs else [])
