"""Shows a run's results at a terminal."""

import json
from collections import Counter
from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from bestfirst.apps import report
from bestfirst.apps.fix import summary
from bestfirst.apps.fix.results import FileResult
from bestfirst.core.contracts.jobs import NOT_SELECTED, Hole, HoleStatus

_ADVICE = "More seconds may help, or a `have … := by sorry` for the key step."
_DONE = ("filled", "repaired")
_COLOURS = {"+": "green", "-": "red"}


class Terminal:
    def __init__(self, console: Console, *, brief: bool) -> None:
        """`brief` leaves out the holes that were filled."""
        self.results: list[FileResult] = []
        self._console = console
        self._brief = brief
        self._filled: set[str] = set()  # the declarations that this run has proved

    def show(self, result: FileResult) -> None:
        self.results.append(result)
        name, job, say = result.name, result.job, self._console.print
        for error in result.errors_left:
            say(f"{name}:{error.line}:{error.column}: error: {error.message}", style="red")
        for edit in result.edits:
            say(
                f"{name}:{edit.line}:0: {edit.kind}: {report.change(edit)}. {edit.reason}",
                style="green",
            )
        for warning in result.warnings:
            say(f"{name}: warning: {warning}", style="yellow")
        for hole in job.holes:
            is_plain = hole.status is HoleStatus.PROVED and not hole.repair
            if not (self._brief and (is_plain or hole.reason == NOT_SELECTED)):
                self._show_hole(f"{name}:{hole.line}:{hole.column}", hole)
        if job.detail and not any(error.message in job.detail for error in result.errors_left):
            say(f"{name}: {job.detail}", style="red")
        self._filled.update(hole.name for hole in job.holes if hole.status is HoleStatus.PROVED)

    def _show_hole(self, place: str, hole: Hole) -> None:
        verdict = report.verdict(hole)
        if hole.rests_on and set(hole.rests_on) <= self._filled:
            verdict += " This run has just proved that: --build checks the two together."
        style = "green" if hole.status is HoleStatus.PROVED else "yellow"
        self._console.print(f"{place}: {hole.name}: {verdict}", style=style)
        for line in filter(None, report.details(hole).split("\n")):
            self._console.print(f"  {line}", style=_COLOURS.get(line[0]))
        if hole.open_goals:
            self._console.print(f"  {_ADVICE}")

    def finish(self) -> None:
        """Shows the proofs that could not be saved, and what the verdicts rest on."""
        say = self._console.print
        for result in self.results:
            if result.why_unsaved:
                say(f"{result.name}: {result.why_unsaved} Not saved:", style="red")
                say(result.unsaved_diff, end="")
        setups = [result.job.setup for result in self.results if result.job.setup]
        for notice in dict.fromkeys(notice for setup in setups for notice in setup.notices):
            say(notice)
        if any(result.is_written for result in self.results):
            say("`bestfirst undo` takes this run back.")


def overview(results: list[FileResult], *, written: bool) -> Iterator[Text]:
    """A line for each hole, which is never wrapped. What is left comes last, worst first."""
    rows: list[tuple[str, str, str, str]] = []
    for result in sorted(results, key=lambda each: -each.importers):
        job = result.job
        holes = [hole for hole in job.holes if hole.reason != NOT_SELECTED]
        rows += [
            (f"{result.name}:{h.line}:{h.column}", h.name, *_outcome(h, result)) for h in holes
        ]
        if job.detail:
            rows.append((result.name, "", "error", job.detail.partition("\n")[0]))
    widths = [max((len(row[column]) for row in rows), default=0) for column in range(3)]
    for row in sorted(rows, key=lambda row: row[2] not in _DONE):
        cells = [*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[3]]
        yield Text("  ".join(cells).rstrip(), style="green" if row[2] in _DONE else "yellow")
    counts = Counter(row[2] for row in rows)
    edits = sum(len(result.edits) for result in results)
    counts["edit outside proofs" if edits == 1 else "edits outside proofs"] = edits
    total = ", ".join(f"{count} {outcome}" for outcome, count in counts.items() if count)
    yield Text(total + ("." if written else ". No file was changed."))
    if names := summary.changed_statements(results):
        yield Text(f"Statements and definitions whose text changed: {', '.join(names)}.")


def _outcome(hole: Hole, result: FileResult) -> tuple[str, str]:
    unsaved = result.target.unsaved if result.target and hole.proof else []
    if any(change.start <= hole.end_line and hole.line <= change.stop for change in unsaved):
        return "not saved", ""
    return report.outcome(hole), hole.counterexample or ", ".join(hole.rests_on)


def as_json(results: list[FileResult]) -> str:
    fields = {"detail", "holes", "diagnostics", "usage", "setup"}
    files = [
        {"path": each.name, "status": each.status, "written": each.is_written}
        | each.job.model_dump(mode="json", include=fields)
        | {
            "warnings": each.warnings,
            "edits": [edit.model_dump(mode="json") for edit in each.edits],
        }
        | {"diff": each.diff, "unsaved": each.why_unsaved}
        for each in results
    ]
    return json.dumps({"files": files}, ensure_ascii=False, indent=2)
