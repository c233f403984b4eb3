"""Runs tactics and questions on states, and survives the deaths of the processes that do it."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bestfirst.core.contracts.questions import WHOLE_PROOF
from bestfirst.core.contracts.verifier import Outcome, Question, RunOptions, Source, State, Step
from bestfirst.core.runtime import metrics
from bestfirst.core.settings import Settings
from bestfirst.verifier.document.document import BOM
from bestfirst.verifier.processes.imports import Imports
from bestfirst.verifier.processes.pool import File, Pool, Worker
from bestfirst.verifier.processes.process import (
    InputError,
    OutOfMemoryError,
    OverdueError,
    RefusedError,
    retrying,
)

log = logging.getLogger(__name__)

# A step that once ran within its limit gets this much more when it is replayed under load.
_REPLAY_SLACK = 3
# Heartbeats are the main limit. A clock tighter than this misfires on a busy machine.
_LEAST_SECONDS = 1.5
_STEP_FIELDS = ("error", "keys", "axiom", "seconds")
_OVERDUE = "The tactic ran out of time (tactic_seconds)."


def file_key(source: Source) -> str:
    """A worker's states know what they avoid, so it opens a text once for each such list."""
    return "\n".join([source.digest, *source.avoid])


@dataclass(frozen=True)
class Stepper:
    _pool: Pool
    _settings: Settings
    _imports: Imports

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        steps: list[Step] = []
        crashed_at = None

        def finished() -> bool:
            closed = bool(steps) and steps[-1].outcome is Outcome.CLOSED
            return len(steps) == len(tactics) or (closed and options.until_closed)

        async def go_on() -> InputError | None:
            left = tactics[len(steps) :]
            return None if finished() else await self._stream(state, left, options, steps)

        while (failure := await retrying(go_on)) and not finished():
            if isinstance(failure, OverdueError):
                steps.append(Step(Outcome.TIMEOUT, tactics[len(steps)], error=_OVERDUE))
            elif isinstance(failure, OutOfMemoryError) or crashed_at == len(steps):
                steps.append(Step(Outcome.CRASH, tactics[len(steps)], error=str(failure)))
            else:  # a tactic is blamed at its second crash only
                crashed_at = len(steps)
        for outcome, count in Counter(step.outcome for step in steps).items():
            metrics.TACTICS.labels(outcome).inc(count)
        return steps

    async def ask(self, state: State, question: Question, arguments: Mapping[str, Any]) -> Any:
        """None if the question is too much for Lean. A process that keeps being killed raises."""
        request = {**arguments, "op": question, "heartbeats": self._settings.tactic_heartbeats}
        request["own_code"] = state.source.masked
        seconds = self._settings.tactic_seconds * _REPLAY_SLACK
        try:
            return await retrying(lambda: self._send(state, request, lambda _i, _w: seconds))
        except InputError as error:
            log.debug("No answer to %s: %s", question, error)
            return None

    async def load(self, worker: Worker, source: Source) -> Any:
        text = source.text.removeprefix(BOM)
        request = {"op": "open", "file": file_key(source), "text": text, "async": False}
        request |= {"skip": True, "avoid": source.avoid}
        reply = await worker.process.call(request, self._settings.load_seconds)
        worker.remember(file_key(source))
        return reply

    async def _send(
        self, state: State, request: dict[str, Any], on_item: Callable[[Any, Worker], float]
    ) -> Any:
        """Send a request about a state, opening the file first in a worker that lacks it."""
        source, key = state.source, file_key(state.source)
        request = {**request, "file": key, "goal": state.goal, "path": state.path}
        request["axioms"] = source.allow_axioms
        request["proof_heartbeats"] = int(self._settings.tactic_heartbeats * WHOLE_PROOF)
        seconds = self._settings.tactic_seconds * _REPLAY_SLACK
        file = File(key, lambda worker: self.load(worker, source))
        wanted = state, key
        async with self._pool.lease(
            self._imports, *wanted, file=file, urgent=source.urgent
        ) as worker:
            worker.remember(state)
            try:
                return await worker.process.call(request, seconds, lambda i: on_item(i, worker))
            except RefusedError as error:
                if str(error) != "unknown file":
                    raise
            await self.load(worker, source)
            return await worker.process.call(request, seconds, lambda i: on_item(i, worker))

    async def _stream(
        self, state: State, tactics: Sequence[str], options: RunOptions, steps: list[Step]
    ) -> InputError | None:
        """Append each result as it comes. Returns what stopped the next tactic, if anything did."""
        settings, first = self._settings, len(steps)
        started = False

        def on_item(item: Any, worker: Worker) -> float:
            nonlocal started
            if item == "replayed":
                return settings.tactic_seconds * _REPLAY_SLACK
            if started:
                written = item.get("tactic", tactics[len(steps) - first])
                goals = item.get("goals", ())
                found = {name: item[name] for name in _STEP_FIELDS if name in item}
                steps.append(Step(Outcome(item["outcome"]), written, goals, **found))
                for part in range(len(goals)):
                    worker.remember(state.after(written, part if options.split else None))
            started = True
            return min(
                max(settings.tactic_seconds * options.effort, _LEAST_SECONDS),
                settings.tactic_seconds,
            )

        request = {"op": "run", "tactics": tactics, **vars(options)}
        request["heartbeats"] = max(1, int(settings.tactic_heartbeats * options.effort))
        request["own_code"] = None if options.by_user else state.source.masked
        try:
            await self._send(state, request, on_item)
        except InputError as error:
            if not started or isinstance(error, RefusedError):
                raise
            return error
        return None
