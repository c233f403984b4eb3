"""The tools. Their docstrings and the notes on their arguments are what an agent reads."""

import asyncio
import itertools
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import anyio
from cachetools import LRUCache
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from bestfirst.apps import report
from bestfirst.apps.mcp import calls, replies
from bestfirst.apps.mcp.calls import CallContext, Gateway, Service, SlowCalls
from bestfirst.core.contracts.errors import BadRequestError, BestfirstError
from bestfirst.core.contracts.jobs import Job
from bestfirst.core.contracts.verifier import Verification
from bestfirst.core.runtime.files import read_text
from bestfirst.core.runtime.projects import locate
from bestfirst.core.tools.wording import replaced_once

_INSTRUCTIONS = (
    "A prover for Lean 4. Write the statement and the key steps, leave `sorry` for the rest, and "
    "call `prove`. It also mends broken proofs, and finds counterexamples to false statements."
)
_POLL_SECONDS = 2
_TESTING_SECONDS = 8
_KNOWN_JOBS = 1024

FilePath = Annotated[str | None, Field(description="A Lean file. Only on your own machine.")]
OwnPath = Annotated[str, Field(description="A Lean file.")]
SourceText = Annotated[str | None, Field(description="Lean text with its imports, for no path.")]
Only = Annotated[list[int | str] | None, Field(description="Declarations, by name or line.")]
Line = Annotated[int | None, Field(description="Of a step of a proof. Default: the first `sorry`.")]


@dataclass(frozen=True)
class _Subject:
    text: str
    file: Path | None = None
    write: bool = False
    only_tests: bool = False


class Tools:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._slow = SlowCalls()
        self._subjects: LRUCache[str, _Subject] = LRUCache(_KNOWN_JOBS)
        self._ties: dict[str, socket.socket] = {}  # if this process ends, so do these jobs
        self._writes: LRUCache[str, asyncio.Task[str]] = LRUCache(_KNOWN_JOBS)

    def server(self) -> MCPServer[None]:
        @asynccontextmanager
        async def lifespan(_: object) -> AsyncIterator[None]:
            try:
                yield
            finally:
                await self._slow.aclose()

        about: dict[str, Any] = {"instructions": _INSTRUCTIONS, "version": version("bestfirst")}
        server = MCPServer("bestfirst", **about, lifespan=lifespan, log_level=None)
        looking = self.messages, self.try_tactics, self.find_lemmas, self.look_up, self.run_code
        reading = self.verify, self.counterexample, *looking
        editing = (self.edit, self.build) if self._gateway.files else ()
        # `undo` takes back `edit` and `write`, which `wait` may finish.
        tools: list[Callable[..., Any]] = [self.prove, *editing, *reading, self.wait, self.cancel]
        for tool in tools:
            hints = ToolAnnotations(
                read_only_hint=tool in reading, destructive_hint=False, open_world_hint=False
            )
            server.tool(structured_output=False, annotations=hints)(tool)
        return server

    async def prove(
        self,
        context: CallContext,
        path: FilePath = None,
        source: SourceText = None,
        only: Only = None,
        seconds: Annotated[float, Field(description="Seconds of search for each hole.")] = 20,
        repair: Annotated[bool, Field(description="Also mend proofs that Lean rejects.")] = True,
        write: Annotated[bool, Field(description="Put the proofs into the file.")] = False,
    ) -> str:
        """Fill each `sorry` and mend each broken proof. The proofs are checked by Lean's kernel."""
        if write and not path:
            raise ToolError("`write` needs a `path`.")
        subject = _Subject(*self._read(path, source), write=write)
        fields = {"only": only or [], "repair": repair, "budget": {"seconds_each": seconds}}
        return await self._start(context, subject, fields)

    async def counterexample(
        self,
        context: CallContext,
        path: FilePath = None,
        source: SourceText = None,
        only: Only = None,
    ) -> str:
        """Test the statements that have a `sorry` or a broken proof on small values."""
        subject = _Subject(*self._read(path, source), only_tests=True)
        fields = {"only": only or [], "repair": True, "budget": {"seconds": _TESTING_SECONDS}}
        return await self._start(context, subject, fields | {"planner": "off"})

    async def verify(
        self, context: CallContext, path: FilePath = None, source: SourceText = None
    ) -> str:
        """Check strictly that a text compiles, with no `sorry` and only the standard axioms."""
        text, file = self._read(path, source)

        async def work() -> str:
            async with self._service(context, file) as service:
                body = {"source": text, "environment": service.environment}
                reply = await service.call("POST", "/verify", json=body)
            return replies.about_verification(Verification.model_validate(reply))

        return await self._slow.run(_key(context, "verify", file, text), work)

    async def try_tactics(
        self,
        context: CallContext,
        tactics: Annotated[list[str], Field(description="Each is tried alone. It may be a block.")],
        path: FilePath = None,
        source: SourceText = None,
        line: Line = None,
    ) -> str:
        """Show the goal at a line of any proof, finished or broken, and what each tactic leaves."""
        subject = self._read(path, source)
        return await self._look(context, "try_tactics", subject, line=line, tactics=tactics)

    async def find_lemmas(
        self,
        context: CallContext,
        path: FilePath = None,
        source: SourceText = None,
        line: Line = None,
        like: Annotated[
            str | None,
            Field(description="A name, words of one, or a pattern such as `(_ ++ _).length`."),
        ] = None,
    ) -> str:
        """List theorems, the project's first: those `like` a query, or else those for a goal."""
        subject = self._read(path, source, optional=bool(like))
        return await self._look(context, "find_lemmas", subject, line=line, text=like or "")

    async def look_up(
        self,
        context: CallContext,
        name: Annotated[str | None, Field(description="Default: the file's outline.")] = None,
        path: FilePath = None,
        source: SourceText = None,
    ) -> str:
        """Give a name's statement, doc and source, or a file's declarations with their lines."""
        subject = self._read(path, source, optional=bool(name))
        return await self._look(context, "look_up" if name else "outline", subject, text=name or "")

    async def run_code(
        self,
        context: CallContext,
        code: Annotated[str, Field(description="It follows the file, or has imports of its own.")],
        path: FilePath = None,
        source: SourceText = None,
    ) -> str:
        """Run scratch Lean code in a sandbox, and give its output: `#eval`, `#check`, `#print`."""
        return await self._look(
            context, "run_code", self._read(path, source, optional=True), text=code
        )

    async def messages(
        self, context: CallContext, path: FilePath = None, source: SourceText = None
    ) -> str:
        """Give Lean's errors and warnings on a file, and the goal of each `sorry`."""
        return await self._look(context, "messages", self._read(path, source))

    async def edit(
        self,
        context: CallContext,
        path: OwnPath,
        old: Annotated[str, Field(description="A text that the file has once.")],
        new: str,
    ) -> str:
        """Replace a text in a file, and give Lean's messages and the open goals after that."""
        text, file = self._read(path, None)
        assert self._gateway.files
        assert file
        try:
            edited = replaced_once(text, old, new)
            await asyncio.to_thread(self._gateway.files.edit, file, text, edited)
        except BadRequestError as error:
            raise ToolError(str(error)) from None
        try:
            return await self._look(context, "messages", (edited, file))
        except ToolError as error:
            return f"The file is edited, but `messages` must be called for Lean's word. {error}"

    async def build(self, context: CallContext, path: OwnPath) -> str:
        """Build what a file imports, after an edit there. Lake runs that code with no sandbox."""
        _, file = self._read(path, None)
        files = self._gateway.files
        assert files
        assert file

        async def work() -> None:
            await asyncio.to_thread(files.build_imports, file)

        await self._slow.run(_key(context, "build", file), work)
        return "Its imports are built."

    async def wait(self, context: CallContext, job: str) -> str:
        """Wait for a job that an earlier call has left running."""
        return await self._follow(context, job, time.monotonic() + calls.CALL_SECONDS)

    async def cancel(self, context: CallContext, job: str) -> str:
        """End a job that an earlier call has left running."""
        async with self._service(context, self._subjects.get(job, _Subject("")).file) as service:
            reply = await service.call("DELETE", _job_path(job))
        self._untie(job)
        return f"The job is {reply['status']}."

    def _read(
        self, path: str | None, source: str | None, *, optional: bool = False
    ) -> tuple[str, Path | None]:
        if (path is None) == (source is None) and not (optional and path is None):
            raise ToolError("Give either `path` or `source`.")
        if path is None:
            return source or "", None
        if not self._gateway.files:
            raise ToolError("This server cannot read your files. Give the text as `source`.")
        try:
            return read_text(Path(path), exact=True), locate(Path(path))[1]
        except BadRequestError as error:
            raise ToolError(str(error)) from None

    @asynccontextmanager
    async def _service(self, context: CallContext, file: Path | None) -> AsyncIterator[Service]:
        service = await self._gateway.service(context, file)
        async with service.http:
            yield service

    async def _start(self, context: CallContext, subject: _Subject, fields: dict[str, Any]) -> str:
        async def submit() -> str:
            async with self._service(context, subject.file) as service:
                body = {"source": subject.text, "environment": service.environment, "wait": 0}
                job = await service.call("POST", "/prove", json=body | fields)
            self._subjects[job["id"]] = subject
            if service.place:
                self._ties[job["id"]] = service.place.tie(job["id"])
            return str(job["id"])

        deadline = time.monotonic() + calls.CALL_SECONDS
        job = await self._slow.run(_key(context, subject, repr(fields)), submit)
        try:
            return await self._follow(context, job, deadline)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True), suppress(ToolError):
                await self.cancel(context, job)
            raise

    async def _follow(self, context: CallContext, job_id: str, deadline: float) -> str:
        subject = self._subjects.get(job_id, _Subject(""))
        async with self._service(context, subject.file) as service:
            for poll in itertools.count(1):  # progress must rise with each report
                wait = {"wait": min(max(deadline - time.monotonic(), 0), _POLL_SECONDS)}
                job = Job.model_validate(await service.call("GET", _job_path(job_id), params=wait))
                if job.status.finished or time.monotonic() >= deadline:
                    break
                now = report.progress([hole.status for hole in job.holes], job.usage.tactics)
                await context.report_progress(poll, message=now)
        if job.status.finished:
            self._untie(job_id)
        if service.can_build(job.detail):
            raise ToolError(replies.BUILD_FIRST)
        if subject.only_tests:
            return replies.about_counterexamples(job)
        written = await self._write(subject, job, deadline) if subject.write else None
        return replies.about_job(job, written=written, has_path=subject.file is not None)

    async def _write(self, subject: _Subject, job: Job, deadline: float) -> str | None:
        """Once for each job, however often it is waited for. Says what became of the proofs."""
        files = self._gateway.files
        if not (files and subject.file and job.status.finished):
            return None
        if job.result in (None, subject.text):
            return None
        if job.id not in self._writes:
            work = asyncio.to_thread(files.write, subject.file, subject.text, job)
            self._writes[job.id] = asyncio.create_task(work)
        task = self._writes[job.id]
        await asyncio.wait([task], timeout=max(deadline - time.monotonic(), _POLL_SECONDS))
        if not task.done():
            return f'Lake is still confirming the file. Call `wait` with job="{job.id}".'
        try:
            return task.result()
        except (BestfirstError, OSError) as error:
            return f"The write did not finish: {error}"

    def _untie(self, job_id: str) -> None:
        if tie := self._ties.pop(job_id, None):
            tie.close()

    async def _look(
        self, context: CallContext, tool: str, subject: tuple[str, Path | None], **fields: object
    ) -> str:
        async def work() -> str:
            async with self._service(context, subject[1]) as service:
                body = {"source": subject[0], "environment": service.environment, **fields}
                return str((await service.call("POST", f"/tools/{tool}", json=body))["text"])

        return await self._slow.run(_key(context, tool, subject, repr(fields)), work)


def _key(context: CallContext, *call: object) -> object:
    headers = context.headers or {}
    return headers.get("authorization"), headers.get("x-api-key"), *call


def _job_path(job: str) -> str:
    if not job.isalnum():
        raise ToolError("That is no job's id.")
    return f"/jobs/{quote(job)}"
