"""The verifier on this machine's Lean processes."""

import logging
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bestfirst.core.errors import BadRequestError, UnavailableError
from bestfirst.core.settings import Settings
from bestfirst.core.verifier import (
    Checked,
    Opened,
    Outcome,
    RunOptions,
    Source,
    State,
    Step,
    Verdict,
    Verification,
)
from bestfirst.core.wire import Diagnostic
from bestfirst.verifier.check import FinalCheck
from bestfirst.verifier.document import BOM, Document, describe
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.headers import Header, HeaderReader
from bestfirst.verifier.layout import with_negation
from bestfirst.verifier.pool import ImportFailedError, Imports, Pool, Worker
from bestfirst.verifier.process import DiedError, OutOfMemoryError, OverdueError, RefusedError

log = logging.getLogger(__name__)

# A step that once ran within its limit gets this much more when it is replayed under load.
_REPLAY_SLACK = 3
# Heartbeats are the main limit. A clock tighter than this misfires on a busy machine.
_LEAST_TIME_SHARE = 0.3
_OVERDUE = "The tactic ran out of time (tactic_seconds)."


class RejectedError(Exception):
    """Lean cannot get through the file at all."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(f"Lean rejects the input: {describe(diagnostic)}")
        self.diagnostic = diagnostic


class LeanVerifier:
    def __init__(self, settings: Settings, environment: Environment) -> None:
        self._settings = settings
        self._environment = environment
        self._pool = Pool(settings)
        self._headers = HeaderReader(self._pool, environment, settings.load_seconds)

    async def close(self) -> None:
        await self._pool.close()

    async def warm_up(self, source: Source) -> None:
        self._pool.start_spare(await self._imports(source))

    async def open(self, source: Source, only: Sequence[int | str] = ()) -> Opened:
        environment = (await self._imports(source)).environment
        opened = Opened(lean=environment.toolchain.version, fingerprint=environment.fingerprint)
        try:
            document = await self._document(source)
        except RejectedError as error:
            opened.problem, opened.diagnostics = str(error), [error.diagnostic]
            return opened
        opened.holes = document.open_holes(only)
        opened.problem = document.problem(only)
        opened.diagnostics = document.diagnostics
        opened.warnings = document.warnings(only)
        if environment.header and not (await self._header(source)).header:
            opened.warnings.append(f"The file has no imports, so it got: {environment.header}")
        return opened

    async def run(self, state: State, tactics: Sequence[str], options: RunOptions) -> list[Step]:
        steps: list[Step] = []
        deaths = 0

        def finished() -> bool:
            closed = bool(steps) and steps[-1].outcome is Outcome.CLOSED
            return len(steps) == len(tactics) or (closed and options.until_closed)

        while not finished():
            before = len(steps)
            failure = await self._stream(state, tactics[before:], options, steps)
            if failure is None or finished():
                break
            # A process can be killed from outside, so a tactic is blamed at its second death only.
            deaths = 1 if len(steps) > before else deaths + 1
            if isinstance(failure, OverdueError):
                steps.append(Step(Outcome.TIMEOUT, tactics[len(steps)], error=_OVERDUE))
            elif isinstance(failure, OutOfMemoryError) or deaths > 1:
                steps.append(Step(Outcome.CRASH, tactics[len(steps)], error=str(failure)))
            else:
                continue
            deaths = 0
        return steps

    async def ask(self, state: State, question: str, arguments: Mapping[str, Any]) -> Any:
        request = {**arguments, "op": question, "heartbeats": self._settings.tactic_heartbeats}
        seconds = self._settings.tactic_seconds * _REPLAY_SLACK
        for _ in range(2):
            try:
                return await self._send(state, request, lambda _item, _worker: seconds)
            except (OverdueError, OutOfMemoryError, RefusedError) as error:
                log.debug("No answer to %s: %s", question, error)
                break
            except DiedError:
                continue
        return None

    async def check(self, source: Source, proofs: Mapping[int, str]) -> Checked:
        return await (await self._final_check(source)).check(await self._reopen(source), proofs)

    async def check_refutation(self, source: Source, hole: int, refutation: str) -> Verdict:
        negated = replace(source, text=with_negation(source.text, await self._reopen(source), hole))
        document = await self._reopen(negated)
        last = len(document.holes) - 1
        if document.commands[-1].errors:
            return Verdict(rejected=describe(document.commands[-1].errors[0]))
        return (await self.check(negated, {last: refutation})).verdicts[last]

    async def verify(self, source: Source, proof: str | None) -> Verification:
        lean = (await self._imports(source)).environment.toolchain.version
        try:
            document = await self._document(source)
        except RejectedError as error:
            found = [error.diagnostic]
            return Verification(valid=False, reason=str(error), diagnostics=found, lean=lean)
        check = await self._final_check(source)
        if proof is None:
            return await check.verify_file()
        holes = document.open_holes(())
        if len(holes) != 1:
            reason = f"`proof` needs a source with exactly one `sorry`; it has {len(holes)}."
            reason = document.problem(()) or reason
        elif not (reason := document.problem([holes[0].line]) or holes[0].unsearchable or ""):
            return await check.verify_proof(document, textwrap.dedent(proof.replace("\r\n", "\n")))
        return Verification(valid=False, reason=reason, diagnostics=document.diagnostics, lean=lean)

    async def _header(self, source: Source) -> Header:
        return await self._headers.read(source.digest, source.text)

    async def _imports(self, source: Source) -> Imports:
        if source.environment is not None:
            raise BadRequestError(f"There is no environment named `{source.environment}`.")
        environment = self._environment
        return Imports(environment, (await self._header(source)).header or environment.header)

    async def _final_check(self, source: Source) -> FinalCheck:
        return FinalCheck(self._pool, self._settings, await self._imports(source), source.text)

    async def _document(self, source: Source) -> Document:
        header = await self._header(source)
        if header.errors:
            raise RejectedError(header.errors[0])
        try:
            for _ in range(2):  # the first death may be a kill from outside
                async with self._pool.lease(await self._imports(source), source.digest) as worker:
                    try:
                        return Document.model_validate(await self._load(worker, source))
                    except OverdueError:
                        seconds = self._settings.load_seconds
                        message = f"It takes more than {seconds:g} s to load (load_seconds)."
                        break
                    except DiedError as error:
                        message = str(error)
        except ImportFailedError as error:
            raise RejectedError(header.blame(str(error))) from None
        raise RejectedError(Diagnostic(line=1, column=0, message=message))

    async def _reopen(self, source: Source) -> Document:
        try:
            return await self._document(source)
        except RejectedError as error:
            raise UnavailableError(f"The file no longer loads. {error}") from None

    async def _load(self, worker: Worker, source: Source) -> Any:
        text = source.text.removeprefix(BOM)
        request = {"op": "open", "file": source.digest, "text": text, "async": False}
        reply = await worker.process.call(request, self._settings.load_seconds)
        worker.remember(source.digest)
        return reply

    async def _send(
        self, state: State, request: dict[str, Any], on_item: Callable[[Any, Worker], float]
    ) -> Any:
        """Send a request about a state, opening the file first in a worker that lacks it."""
        source = state.source
        request = {**request, "file": source.digest, "goal": state.goal, "path": state.path}
        seconds = self._settings.tactic_seconds * _REPLAY_SLACK
        async with self._pool.lease(await self._imports(source), state, source.digest) as worker:
            worker.remember(state)
            try:
                return await worker.process.call(request, seconds, lambda i: on_item(i, worker))
            except RefusedError as error:
                if str(error) != "unknown file":
                    raise
            await self._load(worker, source)
            return await worker.process.call(request, seconds, lambda i: on_item(i, worker))

    async def _stream(
        self, state: State, tactics: Sequence[str], options: RunOptions, steps: list[Step]
    ) -> UnavailableError | None:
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
                steps.append(Step(Outcome(item["outcome"]), written, goals, item.get("error")))
                for part in range(len(goals)):
                    worker.remember(state.after(written, part if options.split else None))
            started = True
            return settings.tactic_seconds * max(options.effort, _LEAST_TIME_SHARE)

        request = {"op": "run", "tactics": tactics, **vars(options)}
        request["heartbeats"] = max(1, int(settings.tactic_heartbeats * options.effort))
        for last_try in (False, False, True):
            try:
                await self._send(state, request, on_item)
            except (DiedError, OverdueError) as error:
                if started:
                    return error
                if last_try:
                    raise
            else:
                break
        return None
