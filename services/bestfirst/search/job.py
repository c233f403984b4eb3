"""One attempt at a job: open the file, work on its holes side by side, check the result."""

import asyncio
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bestfirst.core.contracts.cache import SubgoalCache
from bestfirst.core.contracts.errors import OutageError
from bestfirst.core.contracts.jobs import (
    MOST_AGENTS,
    Hole,
    HoleStatus,
    JobStatus,
    Report,
    Setup,
    StepStatus,
)
from bestfirst.core.contracts.planner import Planner
from bestfirst.core.contracts.policy import CheckpointPolicy, Policy
from bestfirst.core.contracts.verifier import Checked, Opened, Source, Verdict, Verifier
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.core.store.claims import Claim, Claims
from bestfirst.core.store.records import JobRecord
from bestfirst.search.advice import Planning
from bestfirst.search.context import Context, Parameters
from bestfirst.search.crew import Crew, Summon
from bestfirst.search.hole import Brief, HoleWork
from bestfirst.search.subgoals import Sharing
from bestfirst.search.trace import record

_TOLERATED_OUTAGE = 0.1  # of the search's time


@dataclass(frozen=True)
class Services:
    settings: Settings
    claims: Claims
    verifier: Verifier
    policy: Policy
    planners: list[Planner]
    cache: SubgoalCache
    summon: Summon | None = None
    outage_seconds: Callable[[], float] = float


class JobWork:
    """`report` is always fit to publish, and `run` may be cancelled at any point."""

    def __init__(self, services: Services, claim: Claim) -> None:
        self._services = services
        self._seconds = claim.seconds
        self._request = request = claim.request
        text = request.source or ""
        self._source = Source(text, request.environment, request.theorem, claim.owner)
        self._source = replace(self._source, allow_axioms=tuple(request.allow_axioms))
        self._policy = services.policy
        if checkpoint := request.search.checkpoint:
            self._policy = CheckpointPolicy(services.policy, checkpoint)
        self._source_key = ""
        self._holes: list[HoleWork] = []
        self.report = Report()

    async def run(self) -> JobStatus:
        verifier, report = self._services.verifier, self.report
        with self._timed("load_seconds"):
            only = self._request.only
            if theorem := self._request.theorem:
                fetched = await verifier.fetch(theorem, self._source.owner)
                self._source, only = replace(self._source, text=fetched.text), [fetched.line]
            opened = await verifier.open(self._source, only)
        report.diagnostics, report.warnings = opened.diagnostics, opened.warnings
        report.setup = self._setup(opened)
        if problem := opened.problem or self._too_many(opened):
            report.detail = problem
            if not any(found.severity == "error" for found in report.diagnostics):
                report.diagnostics.append(Diagnostic(line=1, column=0, message=problem))
            return JobStatus.INVALID
        report.result = self._source.text
        await verifier.warm_up(self._source)
        before = self._services.outage_seconds()
        with self._timed("seconds"):
            await self._search(opened, report.setup)
        lost = self._services.outage_seconds() - before
        given_up = any(hole.status is HoleStatus.NOT_PROVED for hole in report.holes)
        if given_up and lost > report.usage.seconds * _TOLERATED_OUTAGE:
            raise OutageError(f"A service was out of reach for {lost:.0f} s of the search.")
        checked = await self._check_and_search_on(report.setup)
        with self._timed("check_seconds"):
            await self._check_partial_proofs()
        return self._status(checked, whole_file=not only)

    def abandon(self, reason: str) -> None:
        """An unchecked proof is only a candidate, so none is handed out."""
        self.report.detail = reason
        for hole in self.report.holes:
            if hole.status in (HoleStatus.SEARCHING, HoleStatus.FOUND):
                hole.status, hole.reason, hole.proof = HoleStatus.NOT_PROVED, reason, None
            if not hole.proof:
                withdraw_steps(hole, reason)

    def record(self) -> JobRecord:
        return record(self._source_key, self._holes)

    def _too_many(self, opened: Opened) -> str | None:
        count, limit = (
            sum(hole.selected for hole in opened.holes),
            self._services.settings.max_holes,
        )
        if count > limit:
            return f"{count} holes are more than the {limit} of one job (max_holes). Use `only`."
        return None

    def _setup(self, opened: Opened) -> Setup:
        settings, profile = self._services.settings, self._policy.profile
        budget, search = self._request.budget.model_copy(), self._request.search
        budget.seconds = self._seconds
        defaults = profile.model_dump(include={"width", "temperature", "alpha"})
        defaults["agents"] = min(settings.workers, MOST_AGENTS)
        given = search.model_dump(exclude_none=True)
        search = search.model_copy(update={**defaults, **given})
        # Helpers would add passes to K, and they use the configured policy.
        if not self._services.summon or budget.passes or search.checkpoint:
            search.workers = 1
        planners = [planner.profile.name for planner in self._planners]
        return Setup(
            lean=opened.lean, policy=profile.name, planners=planners, budget=budget, search=search
        )

    @property
    def _planners(self) -> list[Planner]:
        return [] if self._request.planner == "off" else self._services.planners

    async def _search(self, opened: Opened, setup: Setup) -> None:
        services, report = self._services, self.report
        parameters = Parameters(
            **setup.search.model_dump(exclude={"reuse", "workers", "checkpoint"}),
            **setup.budget.model_dump(include={"passes", "expansions"}),
        )
        context = Context(
            services.verifier, self._policy, parameters, report.usage, report.warnings
        )
        own = f"{self._source.owner} {opened.fingerprint}"
        helpers = setup.search.workers - 1
        crew = (
            Crew(services.cache, services.summon, helpers) if services.summon and helpers else None
        )
        sharing = Sharing(services.cache, own if setup.search.reuse else uuid.uuid4().hex, crew)
        planning = Planning(self._planners, opened.lean, services.settings.planner_job_tokens)
        brief = Brief(self._request, self._source, context, sharing, planning)
        self._holes = [HoleWork(brief, index, hole) for index, hole in enumerate(opened.holes)]
        report.holes = [hole.report for hole in self._holes]
        self._source_key = sha256(f"{own} {self._source.digest}")
        stored = await services.claims.proofs(self._source_key) if setup.search.reuse else {}
        await self._solve(_hole_seconds(setup), stored)

    async def _solve(self, seconds: float, stored: dict[int, str]) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for index, hole in enumerate(self._holes):
                    if hole.report.status is HoleStatus.SEARCHING:
                        group.create_task(hole.solve(seconds, stored.get(index)))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _check_and_search_on(self, setup: Setup) -> Checked:
        """A hole whose proof is refused gets the time that is left. Further checks count too."""
        checked, refused = await self._check()
        deadline = time.monotonic() + _hole_seconds(setup) - self.report.usage.seconds
        while refused and (left := deadline - time.monotonic()) > 0:
            for hole in refused:
                hole.reopen()
            with self._timed("seconds"):
                await self._solve(left, {})
            if not any(hole.report.proof for hole in refused):
                break
            checked, refused = await self._check()
        for index, found in enumerate(self.report.holes):
            if found.proof and (warning := checked.verdicts[index].section_warning):
                self.report.warnings.append(f"Line {found.line}: {warning}")
        return checked

    async def _check(self) -> tuple[Checked, list[HoleWork]]:
        """Also gives the holes at which another proof might pass."""
        holes = self.report.holes
        proofs = {index: hole.proof for index, hole in enumerate(holes) if hole.proof}
        if not proofs and not any(hole.unused for hole in self._holes):
            return Checked(text=self._source.text, verdicts={}), []
        with self._timed("check_seconds"):
            checked = await self._services.verifier.check(self._source, proofs)
        self.report.result = checked.text
        self.report.warnings += [w for w in checked.warnings if w not in self.report.warnings]
        refused = []
        for index in proofs:
            _apply(verdict := checked.verdicts[index], holes[index])
            if verdict.rejected and not verdict.final:
                refused.append(self._holes[index])
        return checked, refused

    def _status(self, checked: Checked, *, whole_file: bool) -> JobStatus:
        """A `sorry` that Lean does not use is not counted, if its command passes the check."""
        finished = True
        for index, hole in enumerate(self._holes):
            verdict = checked.verdicts.get(index)
            if not (hole.unused and verdict):
                finished &= hole.report.status is HoleStatus.PROVED or not hole.selected
            elif hole.selected and (fault := verdict.rejected or _condition(verdict)):
                hole.report.reason = f"{hole.report.reason} Its command does not pass. {fault}"
                finished = False
        if finished and whole_file and checked.error:
            self.report.detail = (
                f"With its holes filled, Lean rejects the input: {checked.error.summary}"
            )
            self.report.diagnostics.append(checked.error)
            return JobStatus.INVALID
        return JobStatus.PROVED if finished else JobStatus.NOT_PROVED

    async def _check_partial_proofs(self) -> None:
        holes = self.report.holes
        if proofs := {
            at: hole.partial_proof for at, hole in enumerate(holes) if hole.partial_proof
        }:
            checked = await self._services.verifier.check(self._source, proofs)
            for index in proofs:
                if reason := checked.verdicts[index].rejected:
                    withdraw_steps(holes[index], f"The final check refused it: {reason}")

    @contextmanager
    def _timed(self, field: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            total = getattr(self.report.usage, field) + time.monotonic() - start
            setattr(self.report.usage, field, round(total, 3))


def _hole_seconds(setup: Setup) -> float:
    return min(limit for limit in (setup.budget.seconds, setup.budget.hole_seconds) if limit)


def _condition(verdict: Verdict) -> str | None:
    if not verdict.rests_on:
        return None
    names = ", ".join(verdict.rests_on)
    return f"It rests on a `sorry` in {names}. {verdict.concealed or ''}".strip()


def _apply(verdict: Verdict, hole: Hole) -> None:
    if verdict.rejected:
        hole.status, hole.proof = HoleStatus.NOT_PROVED, None
        hole.reason = f"The final check refused the proof that was found: {verdict.rejected}"
        withdraw_steps(hole, hole.reason)
    else:
        hole.status = HoleStatus.CONDITIONAL if verdict.rests_on else HoleStatus.PROVED
        hole.axioms, hole.rests_on, hole.reason = (
            verdict.axioms,
            verdict.rests_on,
            _condition(verdict),
        )


def withdraw_steps(hole: Hole, reason: str) -> None:
    hole.partial_proof = None
    for step in hole.plan:
        if step.status is StepStatus.PROVEN:
            step.status, step.reason, step.proof, step.used = (
                StepStatus.DROPPED,
                reason,
                None,
                False,
            )
