"""One attempt at a job: open the file, work on its holes side by side, check the result."""

import asyncio
import logging
import re
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from bestfirst.core.contracts.errors import BadRequestError, BestfirstError, OutageError
from bestfirst.core.contracts.jobs import (
    MOST_AGENTS,
    HoleStatus,
    JobStatus,
    ProveRequest,
    Report,
    Setup,
)
from bestfirst.core.contracts.verifier import BrokenProof, Checked, Opened, Source
from bestfirst.core.contracts.wire import Diagnostic, Trust
from bestfirst.core.runtime.meter import metering
from bestfirst.core.runtime.tasks import each_of, race
from bestfirst.core.settings import Settings
from bestfirst.core.settings.secrets import sha256
from bestfirst.search.context import JobContext, Parameters, Services, planners_for
from bestfirst.search.data_holes import DataFiller, dependent_groups
from bestfirst.search.hole import HoleWork
from bestfirst.search.jobs.checking import JobCheck
from bestfirst.search.jobs.verdicts import conclude, withdraw_steps
from bestfirst.search.repair.masks import open_masked
from bestfirst.search.scoring import chosen_scores
from bestfirst.search.shares import now
from bestfirst.search.upgrade.job import Upgrade

log = logging.getLogger(__name__)

# The priorities down to which every hole is searched, round by round, before any deep search.
_CHEAP_FLOORS = (-0.25, -1.0)
_EARLY_SECONDS = 5
_BUILD_POLL_SECONDS = 0.5
_TOLERATED_OUTAGE = 0.1  # of a failed search, during which a service may have been away
_BUSY = 0.7  # of the cores' time; below it, Lean was waiting for the model
_AT_THE_NAME = re.compile(r"termination|kernel|metavariables|[Uu]nsolved goals|definitional")
_REPAIR_ADVICE = "To have broken proofs mended, set `repair` (--repair on the command line)."

# Gives the proofs that earlier jobs have found for a text, by hole.
StoredProofs = Callable[[str], Awaitable[dict[int, str]]]


class JobWork:
    """`report` is always fit to publish, and `run` may be cancelled at any point."""

    def __init__(
        self,
        settings: Settings,
        services: Services,
        request: ProveRequest,
        seconds: float,
        owner: str = "",
        stored: StoredProofs | None = None,
    ) -> None:
        self._settings = settings
        self._request = request
        self._seconds = seconds
        self._stored = stored
        self._source = Source(request.source or "", request.environment, request.theorem, owner)
        self._source = replace(
            self._source, allow_axioms=tuple(request.allow_axioms), avoid=tuple(request.avoid)
        )
        self._services = services
        self._broken: dict[int, BrokenProof] = {}  # by the holes that stand for them
        self._stopping = asyncio.Event()
        self.source_key = ""
        self.holes: list[HoleWork] = []
        self.report = Report()
        self._upgrade = (
            Upgrade(services.verifier, request, self.report) if request.upgrade else None
        )

    async def run(self) -> JobStatus:
        """Raises only for an outage, after which the job should start again."""
        try:
            with metering(self.report.usage.lean_seconds):
                return await self._while_building() or await self._attempt()
        except OutageError:
            raise
        except BadRequestError as error:
            self.abandon(str(error))
            return JobStatus.INVALID
        except BestfirstError as error:
            log.warning("The job failed: %s", error)
            self.abandon(str(error))
        except Exception:
            log.exception("The job failed")
            self.abandon("An internal error; the service's log has the details.")
        return JobStatus.ERROR

    def stop(self) -> None:
        """End the search, as if its time were up."""
        self._stopping.set()

    def abandon(self, reason: str) -> None:
        """An unchecked proof is only a candidate, so none is handed out."""
        self.report.detail = reason
        for hole in self.report.holes:
            if hole.status in (HoleStatus.SEARCHING, HoleStatus.FOUND):
                hole.status, hole.reason, hole.proof = HoleStatus.NOT_PROVED, reason, None
            if not hole.proof:
                withdraw_steps(hole, reason)

    async def _while_building(self) -> JobStatus | None:
        """Tries the basic steps. What they leave waits for the whole worker, budget unspent."""
        services = self._services
        if services.build_progress() is None:
            return None
        if not self._upgrade:
            request = self._request.model_copy(update={"planner": "off", "plan": []})
            first = JobWork(
                self._settings,
                services,
                request,
                min(self._seconds, _EARLY_SECONDS),
                self._source.owner,
            )
            first._stopping = self._stopping
            if (status := await first._attempt()) is JobStatus.PROVED:
                self.report, self.holes = first.report, first.holes
                return status
        while (share := services.build_progress()) is not None and not self._stopping.is_set():
            self.report.detail = f"Waiting for the worker to compile, once: {share:.0%}"
            await asyncio.sleep(_BUILD_POLL_SECONDS)
        self.report.detail = None
        return None

    async def _attempt(self) -> JobStatus:
        services, report = self._services, self.report
        with self._timed("load_seconds"):
            opened = await self._open()
        report.diagnostics, report.warnings = opened.diagnostics, opened.warnings
        report.setup = self._setup(opened)
        if problem := opened.problem or self._too_many(opened):
            mendable = not self._request.repair and "repair" not in problem and _is_mendable(opened)
            report.detail = problem
            report.warnings += [_REPAIR_ADVICE] if mendable else []
            if not any(found.severity == "error" for found in report.diagnostics):
                report.diagnostics.append(Diagnostic(line=1, column=0, message=problem))
            if self._upgrade:
                return await self._upgrade.without_search(self._source, opened)
            return JobStatus.INVALID
        report.result = self._upgrade.text if self._upgrade else self._request.source
        report.result = report.result or self._source.text
        report.result_with_sorries = self._source.text if self._broken else None
        await services.verifier.warm_up(self._source)
        seconds = self._seconds
        if not self._request.budget.seconds_each:  # the holes' times then run side by side
            seconds = min(seconds, self._request.budget.hole_seconds or seconds)
        before = services.outage_seconds()
        with self._timed("seconds"):
            context = await self._prepare(opened, report.setup)
            search = self._search(context, opened, now() + seconds)
            await self._unless_stopped(race(search, self._checker.check_early(self._source)))
        _note_bottleneck(context)
        lost = services.outage_seconds() - before
        given_up = any(hole.status is HoleStatus.NOT_PROVED for hole in report.holes)
        if given_up and lost > report.usage.seconds * _TOLERATED_OUTAGE:
            raise OutageError(f"A service was out of reach for {lost:.0f} s of the search.")
        checked = await self._check_and_search_on(context, seconds - report.usage.seconds)
        return await self._finish(opened, checked)

    async def _finish(self, opened: Opened, checked: Checked) -> JobStatus:
        request, upgrade = self._request, self._upgrade
        with self._timed("check_seconds"):
            await self._checker.check_partial_proofs(self._source)
            if upgrade and (changed := await upgrade.with_options(self._source, self._broken)):
                self._source, self._broken = changed
                checked, _ = await self._checker.check_all(self._source)
            elif request.lemmas == "above" and not request.theorem:
                await self._checker.lift_lemmas(self._source, checked)
        whole_file = not (request.only or request.theorem)
        status = conclude(self.report, opened.holes, checked, whole_file=whole_file)
        return await upgrade.conclude(self._source, status) if upgrade else status

    async def _open(self) -> Opened:
        verifier, only = self._services.verifier, self._request.only
        if theorem := self._request.theorem:
            fetched = await verifier.fetch(theorem, self._source.owner)
            self._source, only = replace(self._source, text=fetched.text), [fetched.line]
        if not self._request.repair or theorem:
            return await verifier.open(self._source, only)
        opening = self._upgrade.open if self._upgrade else partial(open_masked, verifier, only=only)
        masked = await opening(self._source)
        self._source, self._broken = masked.source, masked.proofs
        return masked.opened

    def _too_many(self, opened: Opened) -> str | None:
        count, limit = sum(hole.selected for hole in opened.holes), self._settings.max_holes
        if count > limit:
            return f"{count} holes are more than the {limit} of one job (max_holes). Use `only`."
        return None

    def _setup(self, opened: Opened) -> Setup:
        services, search = self._services, self._request.search
        budget = self._request.budget.model_copy(update={"seconds": self._seconds})
        sources = services.sources(search.policy, search.checkpoint)
        search = sources.with_defaults(search, min(self._settings.workers, MOST_AGENTS))
        # Only the paper's passes can be dealt out. Other helpers would add passes to K.
        if not services.summon or (budget.passes and sources.rules):
            search.workers = 1
        planners = planners_for(services, self._request.planner, budget.tokens)
        return Setup(
            **opened.model_dump(include=set(Trust.model_fields)),
            refutes=opened.refutes,
            policy=sources.name,
            planners=[planner.profile.name for planner in planners],
            budget=budget,
            search=search,
        )

    async def _unless_stopped(self, search: Coroutine[Any, Any, None]) -> None:
        await race(search, self._stopping.wait())
        if self._stopping.is_set():
            await each_of(HoleWork.stop, self._open_holes(range(len(self.holes))), 2)

    async def _prepare(self, opened: Opened, setup: Setup) -> JobContext:
        """Makes the holes, and gives the context that they share."""
        parameters = Parameters(
            **setup.search.model_dump(exclude={"reuse", "scores"}),
            **setup.budget.model_dump(include={"passes", "expansions", "step_seconds"}),
            planner=self._request.planner,
            plan=tuple(self._request.plan),
            lemmas_above=self._request.lemmas == "above",
        )
        scope, reuse = f"{self._source.owner} {opened.fingerprint}", setup.search.reuse
        most = self._settings.planner_job_tokens
        context = JobContext(
            self._services,
            parameters,
            version=opened.lean,
            scores=await chosen_scores(
                setup.search.scores, self._settings, self._services.verifier, self._source, opened
            ),
            cache_scope=scope if reuse else uuid.uuid4().hex,
            usage=self.report.usage,
            tokens=most if setup.budget.tokens is None else min(setup.budget.tokens, most),
            warnings=self.report.warnings,
        )
        self.holes = [
            HoleWork(context, self._source, index, hole, self._broken.get(index))
            for index, hole in enumerate(opened.holes)
        ]
        self.report.holes = [hole.report for hole in self.holes]
        self.source_key = sha256(f"{scope} {self._source.digest}")
        return context

    async def _search(self, context: JobContext, opened: Opened, deadline: float) -> None:
        reuse = self._request.search.reuse
        stored = await self._stored(self.source_key) if reuse and self._stored else {}
        lanes = 2 * context.parameters.agents  # so that Lean has work while Python does its part
        groups = dependent_groups(opened.holes)
        linked = {at for group in groups for at in group}
        free = [at for at, hole in enumerate(self.holes) if hole.is_open and at not in linked]
        blank = [at for at in free if at not in self._broken]  # the others have a proof to keep
        known = [at for at in blank if at in stored]
        await each_of(lambda at: self.holes[at].try_stored(stored[at]), known, lanes)
        if len(free) > 1:
            for floor in _CHEAP_FLOORS:
                cheap = partial(HoleWork.try_cheap, deadline=deadline, floor=floor)
                await each_of(cheap, self._open_holes(blank), lanes)
        errors = sum(found.severity == "error" for found in opened.diagnostics)

        async def solve(group: list[int]) -> None:
            own = self._turn(deadline, len(group))
            if linked.issuperset(group) and len(self._open_holes(group)) == len(group):
                filler = DataFiller(context, self.holes, errors, own)
                await filler.fill(self._source, opened.holes, group)
            await self._solve(self._open_holes(group), own)

        at_once = 1 if self._request.budget.seconds_each else len(self.holes)
        await each_of(solve, [*groups, *([at] for at in free)], at_once)

    def _turn(self, deadline: float, holes: int) -> float:
        """With `seconds_each` they get a deadline of their own, and else they share the job's."""
        if not (each := self._request.budget.seconds_each):
            return deadline
        each = min(each, self._request.budget.hole_seconds or each)
        return min(now() + each * holes, deadline)

    def _open_holes(self, indices: Iterable[int]) -> list[HoleWork]:
        return [self.holes[at] for at in indices if self.holes[at].is_open]

    async def _solve(self, holes: list[HoleWork], deadline: float) -> None:
        await each_of(lambda hole: hole.solve(deadline), holes, len(holes))

    async def _check_and_search_on(self, context: JobContext, seconds_left: float) -> Checked:
        """A hole whose proof is refused gets the time that is left. Further checks count too."""
        checked, refused = await self._check()
        deadline = now() + seconds_left
        while refused and now() < deadline and not self._stopping.is_set():
            holes = [self._reopened(context, index) for index in refused]
            with self._timed("seconds"):
                await self._unless_stopped(self._solve(holes, self._turn(deadline, len(holes))))
            if not any(hole.report.proof or hole.report.refutation for hole in holes):
                break
            checked, refused = await self._check()
        return checked

    def _reopened(self, context: JobContext, index: int) -> HoleWork:
        """If a theorem has been refuted since its search began, it starts on a new graph."""
        old = self.holes[index]
        if old.source.avoid == self._source.avoid:
            old.reopen()
            return old
        broken = self._broken.get(index)
        new = HoleWork(context, self._source, index, old.opened, broken, old.report.reason)
        self.holes[index], self.report.holes[index] = new, new.report
        return new

    async def _check(self) -> tuple[Checked, list[int]]:
        """No proof passes that rests on a theorem which this job has refuted."""
        holes = self.report.holes
        if not any(hole.report.proof or hole.opened.unused for hole in self.holes):
            return Checked(text=self._source.text, verdicts={}), []
        refuted = [hole.name for hole in holes if hole.status is HoleStatus.REFUTED]
        avoid = tuple(dict.fromkeys([*self._source.avoid, *refuted]))
        self._source = replace(self._source, avoid=avoid)
        with self._timed("check_seconds"):
            return await self._checker.check_all(self._source)

    @property
    def _checker(self) -> JobCheck:
        return JobCheck(
            self._services.verifier, self.report, [each.opened for each in self.holes], self._broken
        )

    @contextmanager
    def _timed(self, field: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            total = getattr(self.report.usage, field) + time.monotonic() - start
            setattr(self.report.usage, field, round(total, 3))


def _is_mendable(opened: Opened) -> bool:
    """Whether proofs are broken, and no statement is. Some faults of a proof are at its name."""
    faults = [
        error
        for command in opened.commands
        for error in (opened.diagnostics[at] for at in command.diagnostics)
        if error.severity == "error"
        and command.proof
        and (error.line, error.column) < command.proof
    ]
    return bool(opened.broken) and all(_AT_THE_NAME.search(each.message) for each in faults)


def _note_bottleneck(context: JobContext) -> None:
    usage, cores = context.usage, context.cores
    usage.lean_busy = round(min(cores.busy_seconds / cores.count / (usage.seconds or 1), 1), 3)
    if context.sampling and context.sampling.asked:
        usage.bottleneck = "lean" if usage.lean_busy >= _BUSY else "model"
