"""A stand-in for the Lean worker, which records a real one's answers and times, or replays them.

    standin_worker.py record FOLDER REQUESTS REPLIES COMMAND...
    standin_worker.py replay FOLDER REQUESTS REPLIES

Answers are kept by goal, whichever path leads to it. What was never recorded fails, after the mean
time of its kind. A stand-in that lacks a state takes the time of the steps to it, as a worker does.
"""

import json
import os
import queue
import select
import sqlite3
import subprocess
import sys
import threading
import time
from pathlib import Path

_NOT_IN_KEY = {"path", "goal", "tactics", "seconds", "indexes", "slice_seconds", "until_closed"}


class Recording:
    def __init__(self, folder):
        self.db = sqlite3.connect(f"{folder}/recording.db", isolation_level=None, timeout=60)
        self.db.execute("pragma synchronous = off")

    def create(self):
        self.db.execute("pragma journal_mode = wal")
        self.db.execute("create table answers (key primary key, op, seconds, line)")

    def put(self, key, op, seconds, line):
        self.db.execute("insert or ignore into answers values (?,?,?,?)", (key, op, seconds, line))

    def get(self, key):
        return self.db.execute("select seconds, line from answers where key = ?", [key]).fetchone()

    def means(self):
        return dict(self.db.execute("select op, avg(seconds) from answers group by op"))

    def goal_of(self, request):
        """Its key, and the key and the seconds of each step on the way."""
        goal, steps = str(request.get("goal")), []
        for tactic, part in request.get("path", ()):
            seconds, keys = self.get(f"{goal} {tactic}") or (0, None)
            goal = json.loads(keys)[part or 0] if keys else f"{goal} {tactic} {part}"
            steps.append((goal, seconds))
        return goal, steps


def key_of(request, goal, tactic=None):
    return json.dumps([goal, tactic, {k: v for k, v in request.items() if k not in _NOT_IN_KEY}])


def record(recording, requests, replies, command):
    """The real worker reads and writes the descriptors that the command names."""
    ours = os.dup(requests), os.dup(replies)
    (its_input, to_it), (from_it, its_output) = os.pipe(), os.pipe()
    os.dup2(its_input, requests), os.dup2(its_output, replies)
    subprocess.Popen(command, pass_fds=(requests, replies))
    for descriptor in (requests, replies, its_input, its_output):
        os.close(descriptor)
    sent, interrupted = queue.SimpleQueue(), threading.Event()

    def forward():
        for line in os.fdopen(ours[0], "rb"):
            if line == b"interrupt\n":
                interrupted.set()
            else:
                interrupted.clear()
                sent.put((json.loads(line), time.monotonic()))
            os.write(to_it, line)
        os._exit(0)

    threading.Thread(target=forward, daemon=True).start()
    request, output = None, os.fdopen(ours[1], "wb")
    for line in os.fdopen(from_it, "rb"):
        if request is None:
            request, since = sent.get()
            goal, tactics = recording.goal_of(request)[0], iter(request.get("tactics", ()))
        now, item = time.monotonic(), json.loads(line).get("item")
        if isinstance(item, dict):
            recording.put(key_of(request, goal, tactic := next(tactics)), "run", now - since, line)
            if keys := item.get("keys"):
                recording.put(
                    f"{goal} {item.get('tactic', tactic)}", "", now - since, json.dumps(keys)
                )
        elif item is None:
            if request["op"] != "run" and not interrupted.is_set():
                recording.put(key_of(request, goal), request["op"], now - since, line)
            request = None
        since = now
        output.write(line), output.flush()


class Replay:
    def __init__(self, folder, requests, replies):
        self.recording, self.held, self.files = Recording(folder), set(), set()
        self.means = json.loads(Path(folder, "means.json").read_text())
        self.log = os.open(f"{folder}/busy.log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self.requests, self.output, self.free_at = requests, os.fdopen(replies, "wb"), 0

    def serve(self):
        for line in os.fdopen(self.requests, "rb"):
            if line != b"interrupt\n":
                self.free_at = time.monotonic()
                try:
                    self.send(self.answer(json.loads(line)))
                except InterruptedError:
                    self.send(b'{"failed": "interrupted"}\n')

    def send(self, line):
        self.output.write(line or b'{"done": null}\n'), self.output.flush()

    def work(self, kind, seconds):
        """Logs the recorded time, so that a late wake-up does not count as work."""
        start, self.free_at = self.free_at, self.free_at + seconds
        wait = max(self.free_at - time.monotonic(), 0)
        interrupted = select.select([self.requests], [], [], wait)[0]
        os.write(self.log, f"{kind} {start} {min(self.free_at, time.monotonic())}\n".encode())
        if interrupted:
            raise InterruptedError

    def recall(self, op, key, otherwise):
        found = self.recording.get(key)
        self.work(op if found else "unrecorded", found[0] if found else self.means.get(op, 0))
        return found[1] if found else otherwise

    def answer(self, request):
        op, (goal, steps) = request["op"], self.recording.goal_of(request)
        if op == "open":
            self.files.add(request["file"])
        elif "file" in request and request["file"] not in self.files:
            return b'{"failed": "unknown file"}\n'
        known = max((at + 1 for at, (key, _) in enumerate(steps) if key in self.held), default=0)
        for key, seconds in steps[known:]:
            self.work("replay", seconds)
            self.held.add(key)
            self.send(b'{"item": "replayed"}\n')
        if op != "run":
            return self.recall(op, key_of(request, goal), b'{"failed": "not recorded"}\n')
        self.send(b'{"item": "started"}\n')
        until = self.free_at + (request.get("slice_seconds") or float("inf"))
        for tactic in request["tactics"]:
            line = self.recall(op, key_of(request, goal, tactic), b'{"item":{"outcome":"error"}}\n')
            self.send(line)
            item = json.loads(line)["item"]
            self.held.update(item.get("keys", ()))
            if self.free_at > until or (item["outcome"] == "closed" and request["until_closed"]):
                break
        return None


if __name__ == "__main__":
    mode, folder, *words = sys.argv[1:]
    requests, replies = (int(word.removeprefix("/dev/fd/")) for word in words[:2])
    if mode == "record":
        record(Recording(folder), requests, replies, words[2:])
    else:
        Replay(folder, requests, replies).serve()
