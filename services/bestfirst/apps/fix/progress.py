"""The progress bar of a run: its holes, the time left, and what it is doing."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bestfirst.apps import report
from bestfirst.core.contracts.jobs import HoleStatus, Job


class Bar:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._task = progress.add_task("Building", total=None)
        self._holes: dict[Path, int] = {}
        self._done: dict[Path, int] = {}

    def expect(self, holes: Mapping[Path, int]) -> None:
        """Lake's count for each file stands until a job has opened it."""
        self._holes |= holes

    def say(self, doing: str) -> None:
        total, done = sum(self._holes.values()), sum(self._done.values())
        self._progress.update(self._task, description=doing, total=total or None, completed=done)

    def follow(self, file: Path, job: Job) -> None:
        if job.holes:
            self._holes[file] = len(job.holes)
            self._done[file] = sum(hole.status is not HoleStatus.SEARCHING for hole in job.holes)
        statuses = [hole.status for hole in job.holes]
        self.say(f"{file.name}: {job.detail or report.progress(statuses, job.usage.tactics)}")

    def finish(self, file: Path) -> None:
        self._done[file] = self._holes.get(file, 0)


@contextmanager
def progress_bar(console: Console) -> Iterator[Bar]:
    columns = (
        BarColumn(20),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    ) as progress:
        yield Bar(progress)
