"""`bestfirst prove`."""

import asyncio
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import httpx
from rich.console import Console

from bestfirst.core.client import Client
from bestfirst.core.errors import BadRequestError
from bestfirst.core.jobs import HoleStatus, Job, JobStatus, ProveRequest
from bestfirst.core.settings import Settings
from bestfirst.verifier.environment import Environment, prepare_environment

EXIT_CODES = {JobStatus.PROVED: 0, JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}
OUR_FAULT = 3
_REFRESH_SECONDS = 0.5


def read_source(path: Path) -> str:
    """Line ends and a byte-order mark are kept, so that they come back."""
    try:
        return path.read_bytes().decode()
    except OSError as error:
        raise BadRequestError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise BadRequestError(
            f"{path}: not UTF-8 at byte {error.start}; save it as UTF-8"
        ) from None


def prove(
    path: Path,
    request: ProveRequest,
    settings: Settings,
    url: str | None,
    console: Console,
    *,
    write: bool,
) -> int:
    environment = None if url else prepare_environment(settings, console)

    async def run() -> Job:
        async with _connect(settings, url, environment) as client:
            return await _follow(client, request, console)

    job = asyncio.run(run())
    _explain(path, job, console)
    if job.result is not None and not write:
        sys.stdout.buffer.write(job.result.encode())
    elif job.result not in (None, request.source):
        assert job.result is not None
        _replace(path, request.source, job.result)
    return EXIT_CODES.get(job.status, OUR_FAULT)


@asynccontextmanager
async def _connect(
    settings: Settings, url: str | None, environment: Environment | None
) -> AsyncIterator[Client]:
    if environment is None:
        async with aclosing(Client(str(url))) as client:
            yield client
        return
    from bestfirst.cli.embedded import embedded  # `--url` should not pay for the server's imports

    with tempfile.TemporaryDirectory() as scratch:
        # A server may own the default folder, and this process would take jobs from its queue.
        if "data_dir" not in settings.model_fields_set:
            settings = settings.model_copy(update={"data_dir": Path(scratch)})
        async with (
            embedded(settings, environment, preload=False) as app,
            aclosing(Client("http://localhost", httpx.ASGITransport(app))) as client,
        ):
            yield client


async def _follow(client: Client, request: ProveRequest, console: Console) -> Job:
    job = await client.submit(request)
    try:
        with console.status("Loading") as line:
            while not job.status.finished:
                job = await client.job(job.id, _REFRESH_SECONDS)
                line.update(_progress(job))
    except asyncio.CancelledError:
        await client.cancel(job.id)
        raise
    return job


def _progress(job: Job) -> str:
    holes = [hole.status for hole in job.holes if hole.status is not HoleStatus.SKIPPED]
    if not holes:
        return "Waiting in the queue" if job.status is JobStatus.QUEUED else "Loading"
    stage = "Searching" if HoleStatus.SEARCHING in holes else "Checking"
    found = holes.count(HoleStatus.FOUND)
    return f"{stage}: {found} of {len(holes)} found, {job.usage.tactics} tactics tried"


def _explain(path: Path, job: Job, console: Console) -> None:
    errors = [found for found in job.diagnostics if found.severity == "error"]
    for error in errors:
        console.print(f"{path}:{error.line}:{error.column}: error: {error.message}", style="red")
    for warning in job.warnings:
        console.print(f"{path}: warning: {warning}", style="yellow")
    for hole in job.holes:
        style = "green" if hole.status is HoleStatus.PROVED else "yellow"
        verdict = f"{hole.status.replace('_', ' ')}. {hole.reason or ''}".rstrip()
        console.print(f"{path}:{hole.line}:{hole.column}: {hole.name}: {verdict}", style=style)
        for goal in hole.open_goals[:1]:
            console.print("  Stuck at:", *(f"    {line}" for line in goal.split("\n")), sep="\n")
    if job.detail and not errors:
        console.print(f"{path}: {job.detail}", style="red")


def _replace(path: Path, expected: str, text: str) -> None:
    """Atomically, through a link, and never over an edit that was made in the meantime."""
    target = path.resolve()
    try:
        if read_source(target) != expected:
            raise OSError(0, "it changed during the search")
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(text.encode())
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        sys.stdout.buffer.write(text.encode())
        raise BadRequestError(f"{path} was printed, not written: {error.strerror}") from None
