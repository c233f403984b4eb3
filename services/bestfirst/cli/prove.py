"""`bestfirst prove`."""

import sys
from pathlib import Path

from rich.console import Console

from bestfirst.cli.explain import OUR_FAULT, explain, progress
from bestfirst.cli.fix.imports import ImportGraph
from bestfirst.cli.interrupts import gentle_interrupt
from bestfirst.cli.runners import Runner, open_runner
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import NO_HOLES, HoleStatus, JobStatus, ProveRequest, Report
from bestfirst.core.runtime.files import lean_files, read_text, replace_text
from bestfirst.core.settings import Settings
from bestfirst.verifier.environment import Environment
from bestfirst.verifier.environments import Environments, prepare_environment, prepare_environments
from bestfirst.verifier.project import project_of

EXIT_CODES = {JobStatus.PROVED: 0, JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}


def prove(
    paths: list[Path],
    template: ProveRequest,
    settings: Settings,
    url: str | None,
    console: Console,
    *,
    write: bool,
    keep: bool | None = False,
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
        texts = {path: texts[path] for path in _in_import_order(list(texts))}
        names = {path: str(path) for path in texts}
        service = Environments(next(iter(own.values())), {str(p): e for p, e in own.items()})

    filled: set[str] = set()

    def one(run: Runner, path: Path) -> int:
        fields = {"source": texts[path], "environment": names[path]}
        request = ProveRequest.model_validate(template.model_dump(exclude_unset=True) | fields)
        with console.status("Loading") as line:
            status, job = run(request, lambda *now: line.update(progress(*now)))
        # Its `sorry` is in a comment, or it needs no repair.
        if job.detail == NO_HOLES and path not in paths:
            return 0
        explain(path, job, console, filled=filled)
        filled.update(hole.name for hole in job.holes if hole.status is HoleStatus.PROVED)
        _finish(path, texts[path], job, write=write, titled=[path] != paths)
        return EXIT_CODES.get(status, OUR_FAULT)

    with (
        gentle_interrupt(console, enabled=keep) as stopping,
        open_runner(settings, service, stopping) as run,
    ):
        return max([one(run, path) for path in texts if not stopping.is_set()], default=0)


def prove_and_build(
    paths: list[Path],
    template: ProveRequest,
    settings: Settings,
    console: Console,
    *,
    write: bool,
    keep: bool | None,
) -> int:
    """In import order, as `fix` does."""
    from bestfirst.cli.fix.project_run import ProjectRun, files_by_project

    codes, projects = [0], files_by_project(paths)
    several = sum(map(len, projects.values())) > 1
    if template.only and several:
        raise BadRequestError("--only goes with a single file.")
    for project, files in projects.items():
        run = ProjectRun(project, settings, console, write=write, keep=keep)
        for each in run.results(files, template):
            explain(each.file, each.job, console)
            if not write:
                _finish(each.file, each.text, each.job, write=False, titled=several)
            codes.append(EXIT_CODES.get(each.status, OUR_FAULT))
    return max(codes)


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


def _in_import_order(paths: list[Path]) -> list[Path]:
    if not (paths[1:] and (project := project_of(paths[0]))):
        return paths
    given = {path.resolve(): path for path in paths}
    return [given[file] for file in ImportGraph(project).in_order(list(given))]


def _environment(file: Path, settings: Settings, console: Console) -> Environment:
    if project := project_of(file):
        return prepare_environment(settings, console, project, file=file.resolve())
    return prepare_environment(settings, console, settings.project, settings.header)


def _finish(path: Path, text: str, job: Report, *, write: bool, titled: bool) -> None:
    if job.result is not None and not write:
        sys.stdout.buffer.write(((f"-- {path}\n" if titled else "") + job.result).encode())
    elif job.result is not None and job.result != text:
        try:
            replace_text(path, text, job.result)
        except BadRequestError as error:
            sys.stdout.buffer.write(job.result.encode())
            raise BadRequestError(f"{error} It was printed instead.") from None
