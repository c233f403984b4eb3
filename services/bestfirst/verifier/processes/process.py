"""One Lean child process, and its side of the transport in `Core/Serve.lean`."""

import asyncio
import json
import os
import signal
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic_core import from_json

from bestfirst.core.contracts.errors import UnavailableError
from bestfirst.core.runtime import meter, metrics
from bestfirst.verifier.processes.memory import private_bytes
from bestfirst.verifier.project.environment import OWN_PROGRAMS, Environment, Program

T = TypeVar("T")

_LONGEST_LINE_BYTES = 2**28
_MEMORY_POLL_SECONDS = 0.1
_QUICK_POLL_SECONDS = 1  # for a process whose replies keep coming, since each is then small work
_IDLE_POLL_SECONDS = 30
GRACE_SECONDS = 1.5  # for an interrupted request to end
_OUTPUT_TAIL_BYTES = 1000
_EXIT_SECONDS = 1  # from the end of its replies until its exit status is known
_NICEST = 19
_MOST_KILLS = 5
_RETRY_PAUSE_SECONDS = 0.1  # in which the pool learns of the others that died with it
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
# Bubblewrap reports its child's signal as a shell does.
_KILLED_STATUSES = {status for number in _FROM_OUTSIDE for status in (-number, 128 + number)}
# The keys of `usage.lean_seconds`, by request. A `run` is "replay" until it has reached its state.
_KINDS = {
    "load": "imports",
    "header": "imports",
    "open": "file",
    "describe": "file",
    "run": "tactics",
    "probe": "tactics",
    "replay": "replay",
    "similar_names": "lemmas",
    "background": "lemmas",
    "premises": "lemmas",
    "index": "lemmas",
    "refute": "testing",
    "conjecture": "conjectures",
    "invariants": "conjectures",
    "contracts": "conjectures",
    "judge": "check",
}


class KilledError(UnavailableError):
    """Something outside ended the process. That says nothing about what it was given."""


class InputError(UnavailableError):
    """Lean cannot get through what it was given. A caller may make a verdict of that."""


class CrashError(InputError):
    """It panicked, aborted or exited. Only a second crash is blamed on the input."""


class OutOfMemoryError(InputError):
    pass


class OverdueError(InputError):
    pass


class RefusedError(InputError):
    """The program answered that it cannot do what was asked."""


async def retrying(work: Callable[[], Awaitable[T]]) -> T:
    """Repeats work whose process was killed, or has crashed for the first time."""
    kills, crashed = 0, False
    while True:
        try:
            return await work()
        except KilledError:
            if (kills := kills + 1) >= _MOST_KILLS:
                raise
        except CrashError:
            if crashed:
                raise
            crashed = True
        await asyncio.sleep(_RETRY_PAUSE_SECONDS)


def give_way(leader: int) -> None:
    """Gives a session's processes the lowest priority. Linux also weighs the session itself."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PGRP, leader, _NICEST)
        Path(f"/proc/{leader}/autogroup").write_text(str(_NICEST), encoding="ascii")


class LeanProcess:
    """Takes one request at a time. After a `call` that did not run to its end, `settle` it."""

    def __init__(
        self,
        child: asyncio.subprocess.Process,
        requests: asyncio.WriteTransport,
        replies: asyncio.StreamReader,
        memory_mb: int,
    ) -> None:
        self._child = child
        self._requests = requests
        self._replies = replies
        self._memory_mb = memory_mb
        self._over_memory = False
        self._killed = False
        self._output = b""
        self._reply_count = 0
        self.busy = False
        self.mishap: UnavailableError | None = None  # why a request got no answer, if one got none
        self.purpose: str | None = None  # the kind of all its work, if it has only one
        self._used = asyncio.Event()
        self._owner = asyncio.create_task(self._own())

    @classmethod
    async def start(
        cls,
        environment: Environment,
        program: Program,
        memory_mb: int,
        writable: Path | None = None,
        arguments: Sequence[str] = (),
    ) -> Self:
        """Our own programs get descriptors of their own. Lean's use standard input and output."""
        its_input, our_output = os.pipe()
        our_input, its_output = os.pipe()
        ours = os.fdopen(our_output, "wb", 0), os.fdopen(our_input, "rb", 0)
        descriptors = [f"/dev/fd/{its_input}", f"/dev/fd/{its_output}"]
        is_ours = program in OWN_PROGRAMS
        try:
            child = await asyncio.create_subprocess_exec(
                *environment.command(
                    program, *descriptors * is_ours, *arguments, writable=writable
                ),
                env=environment.variables,
                cwd="/",
                stdin=asyncio.subprocess.DEVNULL if is_ours else its_input,
                stdout=asyncio.subprocess.PIPE if is_ours else its_output,
                stderr=asyncio.subprocess.STDOUT if is_ours else asyncio.subprocess.PIPE,
                pass_fds=(its_input, its_output) * is_ours,
                start_new_session=True,
            )
        except OSError as error:
            raise UnavailableError(f"Cannot start Lean: {error}") from error
        finally:
            os.close(its_input)
            os.close(its_output)
        loop = asyncio.get_running_loop()
        replies = asyncio.StreamReader(limit=_LONGEST_LINE_BYTES)
        requests, _ = await loop.connect_write_pipe(asyncio.Protocol, ours[0])
        await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(replies), ours[1])
        return cls(child, requests, replies, memory_mb)

    @property
    def alive(self) -> bool:
        return not self._killed and self._child.returncode is None

    async def call(
        self, request: dict[str, Any], seconds: float, on_item: Callable[[Any], float] | None = None
    ) -> Any:
        """`on_item` gets each streamed item, and returns the seconds allowed until the next."""
        self.busy = True
        self._used.set()
        loop = asyncio.get_running_loop()
        op, start = "replay" if request["op"] == "run" else request["op"], loop.time()

        def emit(item: Any) -> None:
            nonlocal op, start
            if item == "started":
                self._record(op, loop.time() - start)
                op, start = request["op"], loop.time()
            if on_item:
                clock.reschedule(loop.time() + on_item(item))

        try:
            async with asyncio.timeout(seconds) as clock:
                return await self._exchange(request, emit)
        except TimeoutError:
            self.mishap = OverdueError("Lean did not answer in time.")
            raise self.mishap from None
        except (KilledError, CrashError, OutOfMemoryError) as error:
            self.mishap = error
            raise
        finally:
            self._record(op, loop.time() - start)

    async def _exchange(self, request: dict[str, Any], emit: Callable[[Any], None]) -> Any:
        self._requests.write(json.dumps(request, ensure_ascii=False).encode() + b"\n")
        while "item" in (reply := await self._receive()):
            emit(reply["item"])
        if "failed" in reply:
            raise RefusedError(reply["failed"])
        return reply["done"]

    async def settle(self) -> None:
        """Stop the request under way. Some tactics ignore that, and then the process is killed."""
        if self.busy and self.alive:
            self._requests.write(b"interrupt\n")
            try:
                async with asyncio.timeout(GRACE_SECONDS):
                    while self.busy:
                        await self._receive()
            except TimeoutError:
                metrics.LEAN_RESTARTS.inc()
                await self.close()
            except UnavailableError:
                pass

    def give_way(self) -> None:
        give_way(self._child.pid)

    def kill(self) -> None:
        if self.alive:
            self._killed = True
            with suppress(ProcessLookupError, PermissionError):  # macOS, for a group of zombies
                os.killpg(self._child.pid, signal.SIGKILL)

    async def close(self) -> None:
        self.kill()
        await asyncio.shield(self._owner)

    def _record(self, op: str, seconds: float) -> None:
        metrics.LEAN_SECONDS.labels(op).observe(seconds)
        meter.record(self.purpose or _KINDS.get(op, "outlines"), seconds)

    async def _receive(self) -> dict[str, Any]:
        try:
            reply: dict[str, Any] = dict(from_json(await self._replies.readline()))
        except (ValueError, TypeError):  # the end of the stream, or a line that is not ours
            raise await self._cause_of_death() from None
        self.busy = "item" in reply
        self._reply_count += 1
        return reply

    async def _cause_of_death(self) -> UnavailableError:
        metrics.LEAN_RESTARTS.inc()
        await asyncio.wait([self._owner], timeout=_EXIT_SECONDS)
        status = self._child.returncode
        await self.close()
        if self._over_memory:
            limit = f"{self._memory_mb} MB (worker_memory_mb)"
            return OutOfMemoryError(f"Lean needed more than {limit}.")
        if status in _KILLED_STATUSES:
            return KilledError("Lean keeps being killed. Is the machine short of memory?")
        output = self._output.decode(errors="replace").strip()
        return CrashError(f"Lean stopped unexpectedly. {output}".strip())

    async def _own(self) -> None:
        """Drain what the process prints, and watch its memory, until it has ended."""
        printed = self._child.stdout or self._child.stderr
        assert printed
        watcher = asyncio.create_task(self._watch_memory())
        while chunk := await printed.read(65536):
            self._output = (self._output + chunk)[-_OUTPUT_TAIL_BYTES:]
        await self._child.wait()
        watcher.cancel()
        self._requests.close()

    async def _watch_memory(self) -> None:
        """Lean overshoots its own `-M` by hundreds of MB. Mapped `.olean` files do not count."""
        clock = asyncio.get_running_loop().time
        looked = clock()
        while not self._over_memory:
            if not self.busy:
                self._used.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(_IDLE_POLL_SECONDS):
                        await self._used.wait()
            replies = self._reply_count
            await asyncio.sleep(_MEMORY_POLL_SECONDS)
            if replies == self._reply_count or clock() - looked > _QUICK_POLL_SECONDS:
                looked = clock()
                self._over_memory = private_bytes(self._child.pid) > self._memory_mb * 2**20
        self.kill()


class OneRun(LeanProcess):
    """A program that takes its arguments and no requests. `call` gives its status and output."""

    async def _exchange(self, request: dict[str, Any], emit: Callable[[Any], None]) -> Any:
        output = b""
        while len(output) < _LONGEST_LINE_BYTES and (chunk := await self._replies.read(2**20)):
            output += chunk
        await asyncio.wait([self._owner], timeout=GRACE_SECONDS)
        if (status := self._child.returncode) not in (0, 1):
            raise await self._cause_of_death()
        return status, (output + self._output).decode(errors="replace")
