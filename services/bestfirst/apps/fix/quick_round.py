"""Gives many files a short search at once, so that easy ones do not wait for each other.

The jobs see a frozen copy of the project, whose builds stay current while proofs are written. Only
a file that is proved whole counts. It rests on no `sorry`, so no later result can change it.
"""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Event

from bestfirst.apps.provers import Prover
from bestfirst.core.contracts.errors import BestfirstError
from bestfirst.core.contracts.jobs import HoleStatus, Job, JobStatus, ProveRequest

_SECONDS = 2  # for a hole
_HOPEFUL = (HoleStatus.SEARCHING, HoleStatus.FOUND, HoleStatus.PROVED)


class _GivenUpError(Exception):
    """Ends a job whose file will need the full search."""


def quick_round(
    prover: Prover, requests: Mapping[Path, Callable[[], ProveRequest]], lanes: int, stopping: Event
) -> Iterator[tuple[Path, ProveRequest, Job]]:
    """Gives the files that were proved, in their order."""
    ended = Event()

    def watch(job: Job) -> None:
        if ended.is_set() or any(hole.status not in _HOPEFUL for hole in job.holes):
            raise _GivenUpError

    def prove(file: Path) -> tuple[Path, ProveRequest, Job] | None:
        with suppress(_GivenUpError, BestfirstError):
            if not (ended.is_set() or stopping.is_set()):
                request = requests[file]()
                each = min(request.budget.seconds_each or _SECONDS, _SECONDS)
                request.budget = request.budget.model_copy(
                    update={"seconds_each": each, "tokens": 0}
                )
                job = prover.prove(request, watch, stopping)
                return (file, request, job) if job.status is JobStatus.PROVED else None
        return None

    if prover.place:
        prover.place.ensure()
    with ThreadPoolExecutor(lanes) as threads:
        try:
            yield from filter(None, threads.map(prove, requests))
        finally:
            ended.set()
