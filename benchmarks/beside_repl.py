"""Tactics a second of `/sessions` and of leanprover-community/repl, both on one core.

The argument is the REPL's binary, built with the same Lean. The REPL always makes error texts, so
`/sessions` is measured without them and with them.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bestfirst.core.settings import Settings
from bestfirst.verifier.toolchain.find import find_toolchain
from support import running
from workload import THEOREMS, Sessions, outcomes

ROUNDS = 3


class Repl:
    def __init__(self, process):
        self.process = process
        self.imported = self.exchange({"cmd": "import Init"})["env"]

    def exchange(self, request):
        print(json.dumps(request, ensure_ascii=False), "\n", file=self.process.stdin, flush=True)
        return json.loads("".join(itertools.takewhile(str.strip, self.process.stdout)))

    def open(self, source):
        return self.exchange({"cmd": source, "env": self.imported})["sorries"][0]["proofState"]

    def run(self, state, tactics):
        replies = [self.exchange({"tactic": tactic, "proofState": state}) for tactic in tactics]
        return [(self.outcome(reply), reply.get("proofState")) for reply in replies]

    @staticmethod
    def outcome(reply):
        if any(message["severity"] == "error" for message in reply.get("messages", ())):
            return "error"
        if reply.get("proofStatus") == "Completed":
            return "closed"
        return "open" if reply.get("goals") else "error"


def compare(provers):
    seconds, seen = dict.fromkeys(provers, 0.0), {name: [] for name in provers}
    for number, theorem in enumerate(THEOREMS * (ROUNDS + 1)):
        for name, prover in provers.items():
            start = time.perf_counter()
            found = outcomes(prover, theorem)
            if number >= len(THEOREMS):  # the first round warms up
                seconds[name] += time.perf_counter() - start
                seen[name] += found
    for name in provers:
        print(f"{name}: {len(seen[name]) / seconds[name]:.0f} tactics/s")
    differing = sum(a != b for a, b in zip(*seen.values(), strict=True))
    print(
        f"{seconds['REPL'] / seconds['bestfirst']:.2f} times as fast; {differing} verdicts differ"
    )


if __name__ == "__main__":
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Path(folder), workers=1) as server,
        subprocess.Popen([sys.argv[1]], env=find_toolchain(Settings()).variables, **pipes) as repl,
    ):
        peer = Repl(repl)
        for errors in (False, True):
            print("With error texts" if errors else "Without error texts")
            compare({"bestfirst": Sessions(server.url, errors), "REPL": peer})
