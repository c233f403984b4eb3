"""Tells a person at a terminal how a job is going, and how it has ended."""

import difflib
import textwrap
from collections.abc import Collection

from rich.console import Console

from bestfirst.core.contracts.jobs import Hole, HoleStatus, JobStatus, Report

OUR_FAULT = 3
_ADVICE = "More seconds may help, or a `have … := by sorry` for the key step."


def progress(status: JobStatus, job: Report) -> str:
    holes = [hole.status for hole in job.holes if hole.status is not HoleStatus.SKIPPED]
    if not holes:
        return "Waiting in the queue" if status is JobStatus.QUEUED else "Loading"
    stage = "Searching" if HoleStatus.SEARCHING in holes else "Checking"
    found = holes.count(HoleStatus.FOUND)
    return f"{stage}: {found} of {len(holes)} found, {job.usage.tactics} tactics tried"


def explain(
    path: object,
    job: Report,
    console: Console,
    *,
    brief: bool = False,
    filled: Collection[str] = (),
) -> None:
    """`brief` leaves out what went well. `filled` are the declarations that this run has proved."""
    mended = [hole for hole in job.holes if hole.repair and hole.repair.replacement]
    errors = [found for found in job.diagnostics if found.severity == "error"]
    for error in errors:
        if not any(hole.line <= error.line <= hole.end_line for hole in mended):
            console.print(
                f"{path}:{error.line}:{error.column}: error: {error.message}", style="red"
            )
    for warning in _warnings(job, brief=brief):
        console.print(f"{path}: warning: {warning}", style="yellow")
    for hole in job.holes:
        if hole.status is not HoleStatus.PROVED or not brief:
            _explain_hole(f"{path}:{hole.line}:{hole.column}", hole, console, filled)
    if job.detail and not errors:
        console.print(f"{path}: {job.detail}", style="red")


def _warnings(job: Report, *, brief: bool) -> list[str]:
    """Projects use `autoImplicit` on purpose, so its warnings are given as one."""
    implicit = [warning for warning in job.warnings if "autoImplicit" in warning]
    more = f" There are {len(implicit) - 1} more like it." if implicit[1:] else ""
    matters = not brief or any(hole.status is not HoleStatus.PROVED for hole in job.holes)
    others = [warning for warning in job.warnings if warning not in implicit]
    return [*(f"{warning}{more}" for warning in implicit[:1] if matters), *others]


def _explain_hole(place: str, hole: Hole, console: Console, filled: Collection[str]) -> None:
    verdict = f"{hole.status.replace('_', ' ')}. {hole.reason or ''}".rstrip()
    if hole.rests_on and set(hole.rests_on) <= set(filled):
        verdict = "filled. It uses what this run has just proved: --build checks the two together."
    style = "green" if hole.status is HoleStatus.PROVED else "yellow"
    console.print(f"{place}: {hole.name}: {verdict}", style=style)
    if hole.repair and hole.repair.replacement:
        old, new = hole.repair.original.split("\n"), hole.repair.replacement.split("\n")
        for line in difflib.ndiff(old, new):
            if line[0] in "+-":
                console.print(f"  {line}", style="green" if line[0] == "+" else "red")
    goals = "\n\n".join(hole.open_goals)
    for title, text in {"Stuck at": goals, "Proven so far": hole.partial_proof}.items():
        if text:
            console.print(f"  {title}:\n{textwrap.indent(text, '    ')}")
    if goals:
        console.print(f"  {_ADVICE}")
