"""What a run of `fix` has done and left: as a table, a diff, JSON and an exit code."""

import difflib
import json
import os
from collections import Counter
from pathlib import Path

from rich.table import Table
from rich.text import Text

from bestfirst.cli.explain import OUR_FAULT
from bestfirst.cli.fix.project_run import FileResult
from bestfirst.core.contracts.jobs import Hole, HoleStatus, JobStatus

_LEFT = {
    HoleStatus.CONDITIONAL: "rests on a sorry",
    HoleStatus.NOT_PROVED: "not proved",
    HoleStatus.REFUTED: "false",
    HoleStatus.SKIPPED: "left",
}


def shown(file: Path) -> str:
    return os.path.relpath(file)


def exit_code(results: list[FileResult], *, written: bool) -> int:
    """What was found and not written is still left."""
    codes = {JobStatus.PROVED: int(not written), JobStatus.NOT_PROVED: 1, JobStatus.INVALID: 2}
    return max((codes.get(result.status, OUR_FAULT) for result in results), default=0)


def table(results: list[FileResult], *, written: bool) -> Table:
    rows: list[tuple[str, str, str, str]] = []
    for result in results:
        name, job = shown(result.file), result.job
        rows += [(f"{name}:{hole.line}", hole.name, *_outcome(hole)) for hole in job.holes]
        if job.detail:
            rows.append((name, "", "error", job.detail.partition("\n")[0]))
    counts = Counter(row[2] for row in rows)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    made = Table(box=None, caption=summary + ("." if written else ". No file was changed."))
    for title in ("Place", "Declaration", "Outcome", ""):
        made.add_column(title, overflow="fold")
    for row in sorted(rows, key=lambda row: row[2] not in ("filled", "repaired")):
        made.add_row(
            *map(Text, row), style="green" if row[2] in ("filled", "repaired") else "yellow"
        )
    return made


def _outcome(hole: Hole) -> tuple[str, str]:
    if hole.status is HoleStatus.PROVED:
        return "repaired" if hole.repair else "filled", ""
    return _LEFT[hole.status], hole.counterexample or ", ".join(hole.rests_on)


def diff(result: FileResult) -> str:
    """As `git apply` takes it."""
    old, new = (_lines(text) for text in (result.text, result.job.result or result.text))
    name = shown(result.file)
    lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
    return "".join(x if x.endswith("\n") else f"{x}\n\\ No newline at end of file\n" for x in lines)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [*(f"{line}\n" for line in whole), *([last] if last else [])]


def as_json(results: list[FileResult], *, written: bool) -> str:
    fields = {"detail", "holes", "diagnostics", "warnings", "usage"}
    files = [
        {"path": shown(each.file), "status": each.status, "written": written and each.is_changed}
        | each.job.model_dump(mode="json", include=fields)
        | {"diff": diff(each)}
        for each in results
    ]
    return json.dumps({"files": files}, ensure_ascii=False, indent=2)
