"""The built-in prover alone, and mixed with a trained step model, paired at equal time.

Two warm services take each row in turn. The second serves the checkpoint that the run has promoted,
on the same cores as Lean. Plain `lean` judges each proof that only one way found.
"""

import argparse
import json
import tempfile
from pathlib import Path

from paired import compare, gain, ways_in_turn
from plain import PlainLean
from support import running


def attempt(server, row, options):
    job = server.prove(row["source"], options.seconds, search={"reuse": False}, wait=900)
    assert job["status"] in ("proved", "not_proved"), job
    tree = server.http.get(f"/jobs/{job['id']}/tree").json()
    steps = [step for node in tree["nodes"] for step in node["tried"]]
    sampled = [step for step in steps if step["policy"].startswith(f"{options.run}-")]
    return {
        "proved": job["status"] == "proved",
        "seconds": job["usage"]["seconds"],
        "result": job["result"],
        "sampled": len(sampled),
        "uses_model": any(step["in_proof"] for step in sampled),
    }


def measure(options):
    lean = PlainLean()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder)) as alone,
        running(options.data_dir, follow_run=options.run) as mixed,
    ):
        servers = {"without": alone, "with": mixed}
        for number, row in enumerate(map(json.loads, options.rows.read_bytes().splitlines())):
            ways = ways_in_turn(number)
            found = {way: attempt(servers[way], row, options) for way in ways}
            if gain(found):
                lean.seconds(found["with" if gain(found) > 0 else "without"]["result"])
            if options.log:
                print(json.dumps({"name": row["name"], **found}), file=options.log, flush=True)
            yield found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=Path)
    parser.add_argument("data_dir", type=Path, help="of the run")
    parser.add_argument("run")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--log", type=argparse.FileType("w"))
    compare(rows := list(measure(parser.parse_args())))
    using = [row for row in rows if row["with"]["proved"] and row["with"]["uses_model"]]
    print(f"Lean ran {sum(row['with']['sampled'] for row in rows)} of the model's tactics")
    print(f"{len(using)} proofs use one, and {sum(map(gain, using))} of those are gains")
