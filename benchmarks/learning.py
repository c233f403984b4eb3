"""The same rows with learning and without, paired, on one warm service.

Each row runs in both ways, and the order alternates. Plain `lean` judges each proof that only one
way found. Those rows also run with each part of learning alone. `--report` reads earlier logs.
"""

import argparse
import json
import tempfile
from collections import Counter
from pathlib import Path

from paired import compare, gain, ways_in_turn
from plain import PlainLean
from support import running

WAYS = {
    "without": {"neighbours": False, "scores": "off"},
    "with": {"neighbours": True, "scores": "default"},
    "neighbours": {"neighbours": True, "scores": "off"},
    "scores": {"neighbours": False, "scores": "default"},
}


def attempt(server, row, way, seconds):
    job = server.prove(row["source"], seconds, search={"reuse": False, **WAYS[way]}, wait=900)
    assert job["status"] in ("proved", "not_proved"), job
    proved, tree = job["status"] == "proved", {"nodes": []}
    if proved and WAYS[way]["neighbours"]:
        tree = server.http.get(f"/jobs/{job['id']}/tree").json()
    rules = [step["rule"] for node in tree["nodes"] for step in node["tried"] if step["in_proof"]]
    return {"proved": proved, "seconds": job["usage"]["seconds"], "rules": rules}, job["result"]


def measure(options):
    rows = [json.loads(line) for line in options.rows.read_bytes().splitlines()]
    lean = PlainLean(options.project)
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), project=options.project or "") as server,
    ):
        for number, row in enumerate(rows):
            found, texts = {"name": row["name"]}, {}
            for way in ways_in_turn(number):
                found[way], texts[way] = attempt(server, row, way, options.seconds)
            if found["with"]["proved"] != found["without"]["proved"]:
                lean.seconds(texts["with" if found["with"]["proved"] else "without"])
                for way in ("neighbours", "scores"):
                    found[way], _ = attempt(server, row, way, options.seconds)
            print(json.dumps(found), file=options.log, flush=True)
            yield found


def report(rows):
    compare(rows)
    for way in ("neighbours", "scores"):
        alone = sum(gain(row, way) for row in rows if way in row)
        print(f"Net gain of {way} alone, on the rows that differ: {alone}")
    used = Counter(rule for row in rows if gain(row) > 0 for rule in set(row["with"]["rules"]))
    print("In gained proofs:", {r: n for r, n in used.items() if str(r).startswith("neighbour")})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path, nargs="?")
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--scores", default="default", help="of the way with learning")
    parser.add_argument("--log", type=argparse.FileType("w"))
    parser.add_argument("--report", type=Path, nargs="+", default=[])
    options = parser.parse_args()
    WAYS["with"]["scores"] = options.scores
    logged = [json.loads(line) for log in options.report for line in log.read_bytes().splitlines()]
    report(logged or list(measure(options)))
