"""Lean's language server and a `Reader`, in the role of a worker: they take its requests."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path as FilePath
from typing import Any, Self

import psutil
from cachetools import LRUCache

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.contracts.questions import PROBE
from bestfirst.core.contracts.verifier import Outcome
from bestfirst.verifier.backends.portable.reader import Reader
from bestfirst.verifier.backends.portable.reading import document_of
from bestfirst.verifier.backends.portable.refusals import why_no_proof
from bestfirst.verifier.backends.portable.server import LanguageServer
from bestfirst.verifier.backends.portable.states.cursor import Cursor, independent_parts, survey
from bestfirst.verifier.backends.portable.states.outline import Outliner, available
from bestfirst.verifier.backends.portable.states.probe import probe, read_step
from bestfirst.verifier.backends.portable.states.steps import Reached, Steps, bracketed
from bestfirst.verifier.backends.portable.text import Text, read
from bestfirst.verifier.processes.process import (
    GRACE_SECONDS,
    LeanProcess,
    OverdueError,
    RefusedError,
)
from bestfirst.verifier.project.environment import Environment, Program

Request = dict[str, Any]
Path = tuple[tuple[str, int | None], ...]

# Lean counts heartbeats for a whole declaration, so here a tactic's share of them is a time.
_HEARTBEATS_A_SECOND = 8000
_LEAST_SECONDS = 0.2
_CALM_SECONDS = 0.04  # over which a process must be mostly idle
_REPLAY_SECONDS = 3600  # the caller's clock is the limit
_KNOWN_FILES, _KNOWN_STATES = 16, 512


@dataclass
class _Root:
    outliner: Outliner
    cursor: Cursor
    below: LRUCache[Path, Cursor] = field(default_factory=lambda: LRUCache(_KNOWN_STATES))


class PortableProcess(LeanProcess):
    _reader: Reader
    _steps: Steps
    _files: LRUCache[str, list[_Root]]
    _tactics: dict[tuple[str, ...], list[str]]
    _current: Reached | None = None

    @classmethod
    async def start(
        cls,
        environment: Environment,
        program: Program,
        memory_mb: int,
        writable: FilePath | None = None,
        arguments: Sequence[str] = (),
    ) -> Self:
        reader = await Reader.start_in(environment, memory_mb)
        try:
            process = await super().start(environment, program, memory_mb, writable, arguments)
        except BaseException:
            await reader.close()
            raise
        process._reader = reader
        return process

    def kill(self) -> None:
        self._reader.kill()
        super().kill()

    async def _own(self) -> None:
        await super()._own()
        await self._reader.close()

    async def settle(self) -> None:
        if self._reader.busy:  # it cannot be interrupted
            await self.close()
        elif self.busy and self.alive:
            try:
                async with asyncio.timeout(GRACE_SECONDS):
                    await self._steps.server.elaborate(
                        self._current.cursor.text if self._current else ""
                    )
                    await self._await_calm()
                self.busy = False
            except (TimeoutError, UnavailableError):
                await self.close()

    async def _exchange(self, request: Request, emit: Callable[[Any], None]) -> Any:
        reply = await self._answer(request, emit)
        self.busy = False
        return reply

    async def _answer(self, request: Request, emit: Callable[[Any], None]) -> Any:
        match request["op"]:
            case "load":
                return await self._load(request["header"])
            case "open":
                return await self._open(request["file"], await read(self._reader, request["text"]))
            case "describe":
                return await read(self._reader, request["text"], **request["options"])
            case "read_steps":
                return [read_step(text).model_dump() for text in request["texts"]]
        if (roots := self._files.get(request["file"])) is None:
            self.busy = False
            raise RefusedError("unknown file")
        if request["op"] == "outline" and (asked := tuple(request["tactics"])) not in self._tactics:
            self._current, self._tactics[asked] = None, await available(self._steps.server, asked)
        root = roots[request["goal"]]
        state = await self._reach(await self._cursor(root, request["path"], emit))
        match request["op"]:
            case "run":
                return await self._run(state, request, emit)
            case "probe":
                seconds = _seconds(request) * request["effort"]
                return (
                    await probe(self._steps, state, request["text"], seconds)
                ).probe.model_dump()
        goal, tactics = "".join(state.goals[:1]), self._tactics[tuple(request["tactics"])]
        outline = await root.outliner.outline(state.cursor.text, goal, tactics)
        return outline and outline.model_dump()

    async def _load(self, header: str) -> None:
        server = LanguageServer(self._requests.write, self._replies, self._cause_of_death, header)
        self._steps, self._files, self._tactics = (
            Steps(server, self._await_calm),
            LRUCache(_KNOWN_FILES),
            {},
        )
        if errors := [note.text for note in await server.elaborate("") if note.severity == "error"]:
            raise RefusedError(errors[0])
        await self._reader.load(header)

    async def _open(self, key: str, text: Text) -> Any:
        server, self._current = self._steps.server, None
        if text.sorries:
            await server.elaborate(text.body)
        sorries = await survey(server, text.body, text.sorries)
        roots = []
        for hole in sorries:
            at = text.command_at(hole.token.start)
            outliner = Outliner(server, (d for c in text.commands[:at] for d in c.declarations))
            # Nobody is given the goals of a hole that cannot be reached, but they are counted.
            for goal in range(len(hole.goals)):
                cursor = Cursor("", "")
                if hole.is_reachable:
                    cursor = Cursor.at(text.body[: text.commands[at].stop], hole, goal)
                roots.append(_Root(outliner, cursor))
        self._files[key] = roots
        return document_of(text, sorries).model_dump()

    async def _reach(self, cursor: Cursor) -> Reached:
        if self._current is None or self._current.cursor != cursor:
            self._current = None
            self._current = await self._steps.reach(cursor)
        return self._current

    async def _cursor(self, root: _Root, path: Path, emit: Callable[[Any], None]) -> Cursor:
        """Each step that has to be replayed is announced, to restart the caller's clock."""
        if not path or path in root.below:
            return root.below[path] if path else root.cursor
        (tactic, part), above = path[-1], await self._cursor(root, path[:-1], emit)
        if tactic.startswith(PROBE):
            state, text = await self._reach(above), tactic.removeprefix(PROBE)
            cursors = (await probe(self._steps, state, text, _REPLAY_SECONDS)).gaps
        elif reason := why_no_proof(tactic):
            raise RefusedError(f"cannot replay {tactic}: {reason}")
        else:
            cursors = [after := above.then(bracketed(tactic))]
            if part is not None:
                goals = (await self._reach(after)).goals
                cursors = [after.narrowed(goals, at) for at in range(len(independent_parts(goals)))]
        if (part or 0) >= len(cursors):
            raise RefusedError(f"cannot replay {tactic}")
        emit("replayed")
        root.below[path] = cursors[part or 0]
        return root.below[path]

    async def _run(self, state: Reached, request: Request, emit: Callable[[Any], None]) -> None:
        emit("started")
        begun, options = time.monotonic(), {name: request[name] for name in ("split", "axioms")}
        for tactic in request["tactics"]:
            start = time.monotonic()
            step = await self._steps.run(state, tactic, _seconds(request), **options)
            hidden = {} if request["errors"] else {"error": None}
            emit(asdict(step) | hidden | {"seconds": time.monotonic() - start})
            closed, limit = step.outcome is Outcome.CLOSED, request["slice_seconds"]
            if (closed and request["until_closed"]) or (limit and time.monotonic() - begun > limit):
                return

    async def _await_calm(self) -> None:
        """Lean answers at once when it has cancelled a tactic, even one that ignores that."""
        with suppress(psutil.Error):
            top = psutil.Process(self._child.pid)
            family, deadline = (
                [top, *top.children(recursive=True)],
                time.monotonic() + GRACE_SECONDS,
            )
            while time.monotonic() < deadline:
                before = sum(sum(each.cpu_times()[:2]) for each in family)
                await asyncio.sleep(_CALM_SECONDS)
                if sum(sum(each.cpu_times()[:2]) for each in family) - before < _CALM_SECONDS / 3:
                    return
            await self.close()
            raise OverdueError("Lean did not stop.")


def _seconds(request: Request) -> float:
    return max(float(request["heartbeats"]) / _HEARTBEATS_A_SECOND, _LEAST_SECONDS)
