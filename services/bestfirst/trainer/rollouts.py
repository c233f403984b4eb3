"""Has a checkpoint try problems, as ordinary jobs of low priority."""

import asyncio
from dataclasses import dataclass, field
from datetime import UTC, datetime

from rich.progress import Progress

from bestfirst.core.contracts.errors import BadRequestError, OverLimitError, UnavailableError
from bestfirst.core.contracts.jobs import Budget, Job, JobStatus, ProveRequest, SearchOptions
from bestfirst.core.runtime.tasks import each_of
from bestfirst.core.settings.secrets import sha256
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.store.records import TRAINER
from bestfirst.core.store.traces import Proof, proof_of
from bestfirst.trainer.corpus import Problem
from bestfirst.trainer.recipe import Search

_AT_ONCE = 200  # leaves most of the queue to people
_TRIES = 3
_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Rollouts:
    store: JobStore
    environment: str | None
    progress: Progress
    # Failures from before this are those of an earlier attempt, whose cause may be mended.
    _started: datetime = field(default_factory=lambda: datetime.now(UTC))

    async def solve(
        self, label: str, checkpoint: str, problems: list[Problem], search: Search, seed: str
    ) -> dict[str, Proof]:
        """The checked proofs, by their problems' ids."""
        budget = Budget(**search.model_dump(include={"passes", "expansions", "seconds"}))
        options = SearchOptions(
            **search.model_dump(include={"width", "temperature", "alpha"}),
            checkpoint=checkpoint,
            seed=int(sha256(seed)[:12], 16),
            agents=1,
            reuse=False,
        )
        return await self.proofs(await self.jobs(label, problems, budget, options))

    async def proofs(self, jobs: dict[str, Job]) -> dict[str, Proof]:
        proved = {name: job for name, job in jobs.items() if job.status is JobStatus.PROVED}
        return {name: await proof_of(self.store.database, job.id) for name, job in proved.items()}

    async def jobs(
        self, label: str, problems: list[Problem], budget: Budget, options: SearchOptions
    ) -> dict[str, Job]:
        """Finished ones, by their problems' ids. The label and checkpoint name the attempt."""
        bar = self.progress.add_task(label, total=len(problems))

        async def attempt(problem: Problem) -> tuple[str, Job]:
            request = ProveRequest(
                source=problem.source,
                only=[problem.line],
                environment=problem.environment or self.environment,
                budget=budget,
                search=options,
                planner="off",
                priority="low",
            )
            job = await self._finished(request, f"{options.checkpoint} {label} {problem.id}")
            self.progress.advance(bar)
            return problem.id, job

        jobs = await each_of(attempt, problems, _AT_ONCE)
        self.progress.remove_task(bar)
        if jobs and all(job.status is JobStatus.INVALID for _, job in jobs):
            raise BadRequestError(f"Every problem is invalid. {jobs[0][0]}: {jobs[0][1].detail}")
        return dict(jobs)

    async def _finished(self, request: ProveRequest, key: str) -> Job:
        """By its `key`, a resumed run finds the same job. An error never counts as unsolved."""
        errors = 0
        while True:
            try:
                job = await self.store.submit(request, TRAINER, f"{key} {errors}")
            except OverLimitError:
                await asyncio.sleep(_WAIT_SECONDS)
                continue
            while not job.status.finished:
                job = await self.store.wait(job, TRAINER, _WAIT_SECONDS)
            if job.status is not JobStatus.ERROR:
                return job
            errors += 1
            if errors >= _TRIES and job.created_at > self._started:
                raise UnavailableError(f"A rollout failed {errors} times: {job.detail}")
