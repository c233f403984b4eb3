"""How busy one hard hole keeps many workers. They are stand-ins: see `standin_worker.py`.

Real Lean first searches for long enough to record what the stand-ins will be asked. They then get
the job twice, and the second counts: the share of its search for which they had work.
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import support
from standin_worker import Recording

LAUNCHER = """\
#!{python}
from importlib.metadata import entry_points
from bestfirst.verifier.project.environment import Environment

real = Environment.command

def command(self, program, *pipes, **options):
    words = real(self, program, *pipes, **options)
    stand_in = [{python!r}, "-IS", {script!r}, {mode!r}, {folder!r}, *pipes]
    return stand_in + words if program == "worker" else words

Environment.command = command
entry_points(group="console_scripts")["bestfirst"].load()()
"""


def jobs(mode, options, folder, workers, seconds, count):
    """Each job, and when its request began."""
    script = str(Path(__file__).with_name("standin_worker.py").resolve())
    launcher = folder / mode
    words = {"python": sys.executable, "script": script, "mode": mode, "folder": str(folder)}
    launcher.write_text(LAUNCHER.format(**words))
    launcher.chmod(0o755)
    search = {"reuse": False, "agents": options.workers}
    with (
        patch.object(support, "BESTFIRST", str(launcher)),
        tempfile.TemporaryDirectory() as data,
        support.running(Path(data), workers=workers, project=options.project or "") as server,
    ):
        server.http.timeout = 1000
        for _ in range(count):
            start = time.monotonic()
            job = server.prove(options.file.read_text(), seconds, search=search, wait=900)
            assert job["status"] == "not_proved", job["detail"]
            yield start, job["usage"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="with one hole that the search cannot prove")
    parser.add_argument("project", type=Path, nargs="?", help="a built Lake project")
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--recording", type=Path, help="a folder that keeps it for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.recording or Path(scratch)).mkdir(exist_ok=True)
        if not (folder / "means.json").exists():
            Recording(folder).create()
            list(jobs("record", options, folder, 2, options.workers * options.seconds / 2, 1))
            (folder / "means.json").write_text(json.dumps(Recording(folder).means()))
        (log := folder / "busy.log").write_text("")
        *_, (start, usage) = jobs("replay", options, folder, options.workers, options.seconds, 2)
        start += usage["load_seconds"]
        end, busy = start + usage["seconds"], Counter()
        for kind, first, last in map(str.split, log.read_text().splitlines()):
            busy[kind] += max(min(float(last), end) - max(float(first), start), 0)
    share = busy.total() / options.workers / usage["seconds"]
    print(f"{options.workers} workers are {share:.0%} busy, and run {usage['tactics']} tactics")
    print(", ".join(f"{kind} {seconds / busy.total():.0%}" for kind, seconds in busy.most_common()))


if __name__ == "__main__":
    main()
