"""`bestfirst prove`."""

import difflib
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

from rich.console import Console

from bestfirst.cli.runners import Runner, open_runner
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import NO_HOLES, HoleStatus, JobStatus, ProveRequest, Report
from bestfirst.core.runtime.files import read_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.environments import Environments, prepare_environment, prepare_environments
from bestfirst.verifier.project import project_of

EXIT_CODES = {JobStatus.PROVED: 0, JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}
OUR_FAULT = 3


def prove(
    paths: list[Path],
    template: ProveRequest,
    settings: Settings,
    url: str | None,
    console: Console,
    *,
    write: bool,
) -> int:
    """Returns the worst exit code of the files."""
    texts = _sources(paths, every_file=template.repair)
    if template.only and len(texts) > 1:
        raise BadRequestError("--only goes with a single file.")
    names = dict.fromkeys(texts, template.environment)
    service: str | Environments
    if url or template.environment:
        service = url or prepare_environments(settings, console)
    else:
        # All are looked up first: writing one file puts those that import it out of date.
        own = {path: _environment(path, settings, console) for path in texts}
        names = {path: str(path) for path in texts}
        service = Environments(next(iter(own.values())), {str(p): e for p, e in own.items()})

    def one(run: Runner, path: Path) -> int:
        fields = {"source": texts[path], "environment": names[path]}
        request = ProveRequest.model_validate(template.model_dump(exclude_unset=True) | fields)
        with console.status("Loading") as line:
            status, job = run(request, lambda *now: line.update(_progress(*now)))
        # Its `sorry` is in a comment, or it needs no repair.
        if job.detail == NO_HOLES and path not in paths:
            return 0
        _explain(path, job, console)
        if job.result is not None and not write:
            title = f"-- {path}\n" if [path] != paths else ""
            sys.stdout.buffer.write((title + job.result).encode())
        elif job.result is not None and job.result != texts[path]:
            _replace(path, texts[path], job.result)
        return EXIT_CODES.get(status, OUR_FAULT)

    with open_runner(settings, service) as run:
        return max([one(run, path) for path in texts])


def lean_files(folder: Path) -> list[Path]:
    """Without Lake's own, and without hidden folders, where dependencies live."""
    return [
        path
        for path in sorted(folder.rglob("*.lean"))
        if path.is_file()
        and path.name != "lakefile.lean"
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]


def _sources(paths: list[Path], *, every_file: bool) -> dict[Path, str]:
    texts: dict[Path, str] = {}
    for path in paths:
        if path.is_dir():
            holed = [
                file for file in lean_files(path) if every_file or b"sorry" in file.read_bytes()
            ]
            texts |= {file: read_text(file, exact=True) for file in holed}
        else:
            texts[path] = read_text(path, exact=True)
    if not texts:
        raise BadRequestError(f"No Lean file under {paths[0]} has a `sorry`.")
    return texts


def _environment(file: Path, settings: Settings, console: Console) -> Environment:
    if project := project_of(file):
        return prepare_environment(settings, console, project, file=file.resolve())
    return prepare_environment(settings, console, settings.project, settings.header)


def _progress(status: JobStatus, job: Report) -> str:
    holes = [hole.status for hole in job.holes if hole.status is not HoleStatus.SKIPPED]
    if not holes:
        return "Waiting in the queue" if status is JobStatus.QUEUED else "Loading"
    stage = "Searching" if HoleStatus.SEARCHING in holes else "Checking"
    found = holes.count(HoleStatus.FOUND)
    return f"{stage}: {found} of {len(holes)} found, {job.usage.tactics} tactics tried"


def _explain(path: Path, job: Report, console: Console) -> None:
    errors = [found for found in job.diagnostics if found.severity == "error"]
    mended = [hole for hole in job.holes if hole.repair and hole.repair.replacement]
    for error in errors:
        if any(hole.line <= error.line <= hole.end_line for hole in mended):
            continue
        console.print(f"{path}:{error.line}:{error.column}: error: {error.message}", style="red")
    for warning in job.warnings:
        console.print(f"{path}: warning: {warning}", style="yellow")
    for hole in job.holes:
        style = "green" if hole.status is HoleStatus.PROVED else "yellow"
        verdict = f"{hole.status.replace('_', ' ')}. {hole.reason or ''}".rstrip()
        console.print(f"{path}:{hole.line}:{hole.column}: {hole.name}: {verdict}", style=style)
        if hole.repair and hole.repair.replacement:
            old, new = hole.repair.original.split("\n"), hole.repair.replacement.split("\n")
            for line in difflib.ndiff(old, new):
                if line[0] in "+-":
                    console.print(f"  {line}", style="green" if line[0] == "+" else "red")
        stuck = hole.open_goals[0] if hole.open_goals else None
        for title, text in {"Stuck at": stuck, "Proven so far": hole.partial_proof}.items():
            if text:
                console.print(f"  {title}:\n{textwrap.indent(text, '    ')}")
    if job.detail and not errors:
        console.print(f"{path}: {job.detail}", style="red")


def _replace(path: Path, expected: str, text: str) -> None:
    """Atomically, through a link, and never over an edit that was made in the meantime."""
    target = path.resolve()
    try:
        if read_text(target, exact=True) != expected:
            raise OSError(0, "it changed during the search")
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            draft.write_bytes(text.encode())
            shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        sys.stdout.buffer.write(text.encode())
        raise BadRequestError(f"{path} was printed, not written: {error.strerror}") from None
