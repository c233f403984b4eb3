"""Runs the job for one file, and saves its proofs as they are checked."""

from collections.abc import Callable, Mapping
from threading import Event

from bestfirst.apps.fix.results import FileResult
from bestfirst.apps.provers import Prover
from bestfirst.core.contracts.jobs import (
    NO_HOLES,
    Hole,
    HoleStatus,
    Job,
    JobStatus,
    ProveRequest,
    Report,
)
from bestfirst.verifier.project.lake_project import FileBuild, Outcome

Show = Callable[[Job], None]


class _DisputedError(Exception):
    """The prover rejects a proof that Lake accepts. `lines` are those of the other holes."""

    def __init__(self, lines: list[int]) -> None:
        self.lines = lines


def run_job(
    prover: Prover,
    fields: Mapping[str, object],
    result: FileResult,
    build: FileBuild | None,
    show: Show,
    stopping: Event,
) -> None:
    """`build` is Lake's word on the job's source, if it has one."""

    def watch(job: Job) -> None:
        show(job)
        if build and not job.edits and any(_is_disputed(hole, build) for hole in job.holes):
            wanted = [h for h in job.holes if h.status is not HoleStatus.SKIPPED]
            raise _DisputedError([h.line for h in wanted if not _is_disputed(h, build)])
        result.take(job)

    try:
        watch(prover.prove(ProveRequest.model_validate(fields), watch, stopping))
    except _DisputedError as dispute:
        result.status, result.job = JobStatus.INVALID, Report(detail=NO_HOLES)
        if dispute.lines:
            request = ProveRequest.model_validate({**fields, "only": dispute.lines})
            watch(prover.prove(request, watch, stopping))


def _is_disputed(hole: Hole, build: FileBuild) -> bool:
    """The prover's Lean has no access to the user's machine, so it can fail where Lake does not."""
    if not (hole.repair and hole.repair.error) or hole.status is HoleStatus.SKIPPED:
        return False
    if build.outcome is Outcome.BLOCKED:
        return False
    said = hole.repair.error.partition("\n")[0]
    return not any(
        error.message == said
        or hole.line <= error.line <= hole.end_line
        or ("maxErrors" in error.message and error.line <= hole.end_line)
        for error in build.errors
    )
