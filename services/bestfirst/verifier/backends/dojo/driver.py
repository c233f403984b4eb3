"""A program: one LeanDojo `Dojo`, behind the transport of `Core/Serve.lean`.

It runs in the sandbox, and imports nothing of bestfirst. It sets no limits: its owner kills it,
starts another, and the paths of the requests replay what was lost.
"""

import json
import os
import subprocess
import sys
import tempfile
import termios
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Steps = tuple[tuple[str, int | None], ...]
_KEEP_GOAL = "run_tac do Lean.Elab.Tactic.setGoals [(← Lean.Elab.Tactic.getGoals)[{}]!]"
_ONLY_OTHER_PARTS_ARE_OPEN = "proof contains metavariables"


class RefusalError(Exception):
    pass


class Session:
    def __init__(self, request: Json, scratch: Path) -> None:
        os.environ.update(HOME=str(scratch), CACHE_DIR=str(scratch / "cache"))
        self._library = import_module("lean_dojo")
        self._file = scratch / "Theorem.lean"
        self._lean = [
            "lean",
            *(f"-Dweak.{n.removeprefix('weak.')}={v}" for n, v in request["options"]),
        ]
        root, path = Path(request["traced"]), Path(request["file_path"])
        if not (path.suffix == ".lean" and (root / path).resolve().is_relative_to(root.resolve())):
            raise RefusalError(f"The repository has no file {path}.")
        theorem = self._library.Theorem(None, path, request["full_name"])
        self._dojo = self._library.Dojo(theorem, build_deps=False)
        try:
            traced = self._dojo._locate_traced_file(root)
            self._file.write_text(self._dojo._get_modified_proof(traced), encoding="utf-8")
        except FileNotFoundError:
            raise RefusalError(f"The repository builds no file {path}.") from None
        except self._library.DojoInitError as error:
            raise RefusalError(str(error)) from None
        start, end = traced.get_traced_theorem(theorem).locate_proof()
        before = traced.lean_file[:start]
        self._before = before if before.rstrip().endswith(":=") else f"{before}:= "
        self._after = traced.lean_file[end:]
        self._states: dict[Steps, Any] = {(): self._start()}
        self._unfocused: dict[Steps, Any] = {}

    def _start(self) -> Any:
        """What `Dojo.__enter__` does, without writing into the repository, which is read-only."""
        arguments = [*self._lean[1:], "-Dweak.Elab.async=false", str(self._file)]
        process = self._dojo.proc = import_module("pexpect").spawn(
            "lean", arguments, timeout=None, maxread=1, encoding="utf-8", echo=False
        )
        process.delaybeforesend = None
        mode = termios.tcgetattr(process.child_fd)
        mode[3] &= ~termios.ICANON  # a terminal would cut a line at 4,096 bytes
        termios.tcsetattr(process.child_fd, termios.TCSANOW, mode)
        try:
            first = json.loads(self._dojo._read_next_line()[0])
        except EOFError:
            raise RefusalError("LeanDojo cannot reach the theorem's proof.") from None
        return self._library.TacticState(first["tacticState"], first["sid"])

    def describe(self) -> Json:
        return {"before": self._before, "after": self._after, "goal": self._states[()].pp}

    def compile(self, text: str) -> Json:
        file = self._file.with_name("Finished.lean")
        file.write_text(text, encoding="utf-8")
        done = subprocess.run([*self._lean, "--json", file], capture_output=True)
        lines = [line for line in done.stdout.splitlines() if line.startswith(b"{")]
        return {"code": done.returncode, "messages": [json.loads(line) for line in lines]}

    def run(self, request: Json, emit: Callable[[object], None]) -> None:
        path: Steps = tuple((tactic, part) for tactic, part in request["path"])
        for length in range(1, len(path) + 1):
            self._reach(path[:length], emit)
        emit("started")
        for tactic in request["tactics"]:
            emit(item := self._step(path, tactic, request["split"]))
            if item["outcome"] == "closed" and request["until_closed"]:
                return

    def _reach(self, path: Steps, emit: Callable[[object], None]) -> None:
        tactic, part = path[-1]
        if path not in self._states and path not in self._unfocused:
            self._step(path[:-1], tactic, part is not None)
            emit("replayed")
        if whole := self._unfocused.pop(path, None):
            self._states[path] = self._dojo.run_tac(whole, _KEEP_GOAL.format(part))
        if not isinstance(self._states.get(path), self._library.TacticState):
            raise RefusalError(f"cannot replay {tactic}")

    def _step(self, path: Steps, tactic: str, split: bool) -> Json:
        block = "(" + tactic.replace("\n", "\n ") + "\n)"  # it parses a single tactic
        result = self._dojo.run_tac(self._states[path], block)
        if not isinstance(result, self._library.TacticState):
            error = getattr(result, "error", "the step uses `sorry`")
            if (
                isinstance(result, self._library.ProofFinished)
                or error == _ONLY_OTHER_PARTS_ARE_OPEN
            ):
                return {"outcome": "closed"}
            return {"outcome": "error", "error": error}
        goals = result.pp.split("\n\n")
        if not split or len(goals) == 1 or "?" in result.pp.replace("? ", ""):  # a metavariable
            self._states[(*path, (tactic, 0 if split else None))] = result
            return {"outcome": "open", "goals": [result.pp]}
        for part in range(len(goals)):
            self._unfocused[(*path, (tactic, part))] = result
        return {"outcome": "open", "goals": goals}


def main(requests: Path, replies: Path, scratch: Path) -> None:
    with requests.open(encoding="utf-8") as lines, replies.open("w", buffering=1) as output:

        def send(kind: str, value: object) -> None:
            print(json.dumps({kind: value}), file=output)

        for request in (json.loads(line) for line in lines if line != "interrupt\n"):
            answer = None
            try:
                match request["op"]:
                    case "load":
                        session = Session(request, scratch)
                    case "describe":
                        answer = session.describe()
                    case "compile":
                        answer = session.compile(request["text"])
                    case _:
                        session.run(request, lambda item: send("item", item))
            except RefusalError as error:
                send("failed", str(error))
            else:
                send("done", answer)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]), Path(folder))
