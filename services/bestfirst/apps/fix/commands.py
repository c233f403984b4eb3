"""`bestfirst fix`, `bestfirst upgrade` and `bestfirst prove`. Each returns its exit status."""

import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from bestfirst.apps.fix.plan import Plan
from bestfirst.apps.fix.results import FileResult
from bestfirst.apps.fix.run import ProjectRun
from bestfirst.apps.fix.summary import markdown
from bestfirst.apps.fix.terminal import Terminal, as_json, overview
from bestfirst.apps.interrupts import INTERRUPTED, ending_on_signals
from bestfirst.apps.writing.confirmation import has_builds
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import NO_HOLES
from bestfirst.core.runtime.files import lean_files
from bestfirst.core.runtime.projects import locate, project_around
from bestfirst.core.settings import Settings

Projects = dict[Path | None, list[Path]]


def fix(
    paths: list[Path],
    plan: Plan,
    settings: Settings,
    console: Console,
    *,
    diff: bool,
    json: bool,
    summary: Path | None,
) -> int:
    terminal = Terminal(console, brief=True)

    def done(result: FileResult) -> None:
        terminal.show(result)
        if diff and not json:
            _print(result.diff)

    projects = _in_projects(paths or [project_around(Path()) or Path()])
    interrupted = _run(projects, lambda _: plan, done, terminal, settings, console)
    results = terminal.results
    if json:
        _print(f"{as_json(results)}\n")
    if results:
        console.print("", *overview(results, written=plan.write), sep="\n")
    if summary:
        summary.write_text(markdown(results), encoding="utf-8")
    if interrupted:
        console.print("Interrupted. A second run goes on from the file that was under way.")
        return INTERRUPTED
    if not results and plan.declarations:
        names = ", ".join(plan.declarations)
        raise BadRequestError(f"No declaration named {names} has a `sorry` or a broken proof.")
    if not results:
        console.print("Nothing to do: there is no `sorry` and no broken proof.")
    # A hole whose proof was found and not written is still left.
    return max((max(each.exit_code, int(not plan.write)) for each in results), default=0)


def prove(paths: list[Path], plan: Plan, settings: Settings, console: Console) -> int:
    """A project that it writes to is built, so that Lake confirms the proofs."""

    def plan_for(project: Path | None) -> Plan:
        return replace(
            plan, build=plan.build or bool(plan.write and project and has_builds(project))
        )

    def done(result: FileResult) -> None:
        terminal.show(result)
        if not plan.write and result.job.result is not None:
            _print((f"-- {result.name}\n" if titled else "") + result.job.result)

    terminal = Terminal(console, brief=False)
    projects = _in_projects(paths) if plan.build else _by_project(paths)
    named = {locate(path)[1] for path in paths if not path.is_dir()}
    if not plan.build:
        plan = replace(plan, named=named)
    for project, files in projects.items():
        if not (plan.template.repair or plan_for(project).build):  # only a `sorry` is a hole then
            files[:] = [file for file in files if file in named or b"sorry" in file.read_bytes()]
    count = sum(map(len, projects.values()))
    if not count:
        raise BadRequestError(f"No Lean file under {paths[0]} has a `sorry`.")
    if plan.template.only and count > 1:
        raise BadRequestError("--only goes with a single file.")
    titled = count > 1 or not named
    if _run(projects, plan_for, done, terminal, settings, console):
        return INTERRUPTED
    if not terminal.results:
        console.print(NO_HOLES)
    return max((result.exit_code for result in terminal.results), default=0)


def _run(
    projects: Projects,
    plan_for: Callable[[Path | None], Plan],
    done: Callable[[FileResult], None],
    terminal: Terminal,
    settings: Settings,
    console: Console,
) -> bool:
    """Says whether the run was interrupted."""
    try:
        with ending_on_signals():
            for project, files in projects.items():
                ProjectRun(project, plan_for(project), settings, console, done).run(files)
    except KeyboardInterrupt:
        return True
    finally:
        terminal.finish()
    return False


def _by_project(paths: list[Path]) -> Projects:
    found: Projects = {}
    for path in paths:
        if not path.exists():
            raise BadRequestError(f"{path}: No such file or folder")
        whole = locate(path)[1]
        for file in lean_files(whole) if whole.is_dir() else [whole]:
            project, file = locate(file)
            found.setdefault(project, []).append(file)
    return {project: list(dict.fromkeys(files)) for project, files in found.items()}


def _in_projects(paths: list[Path]) -> Projects:
    """A folder with a lakefile of its own is another project, left out unless it is named."""
    found = _by_project(paths)
    for path in paths:
        if project_around(path) is None:
            whole = path.resolve()
            raise BadRequestError(f"{whole} is in no Lake project. `bestfirst prove` needs none.")
    wanted = set(map(project_around, paths))
    return {project: files for project, files in found.items() if project in wanted}


def _print(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
