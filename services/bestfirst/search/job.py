"""One attempt at a job: open the file, work on its holes side by side, check the result."""

import asyncio
import hashlib
import math
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from bestfirst.core.cache import SubgoalCache
from bestfirst.core.jobs import (
    Hole,
    HoleStatus,
    JobStatus,
    ProveRequest,
    Report,
    Setup,
    StepStatus,
    Tree,
    TreeNode,
    TriedTactic,
)
from bestfirst.core.planner import Planner
from bestfirst.core.policy import Policy
from bestfirst.core.settings import Settings
from bestfirst.core.store.findings import Findings
from bestfirst.core.store.jobs import JobStore
from bestfirst.core.verifier import Opened, Source, Verifier
from bestfirst.core.wire import Diagnostic
from bestfirst.search.advice import Planning
from bestfirst.search.context import Context, Parameters
from bestfirst.search.hole import Brief, HoleWork
from bestfirst.search.subgoals import Sharing


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: JobStore
    verifier: Verifier
    policy: Policy
    planners: list[Planner]
    cache: SubgoalCache


class JobWork:
    """`report` is always fit to publish, and `run` may be cancelled at any point."""

    def __init__(self, services: Services, request: ProveRequest) -> None:
        self._services = services
        self._request = request
        self._source = Source(request.source or "", request.environment, request.theorem)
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
        with self._timed("seconds"):
            await self._search(opened, report.setup)
        with self._timed("check_seconds"):
            await self._check()
            await self._check_partial_proofs()
        selected = [hole.report.status for hole in self._holes if hole.selected]
        return JobStatus.PROVED if set(selected) == {HoleStatus.PROVED} else JobStatus.NOT_PROVED

    def abandon(self, reason: str) -> None:
        """An unchecked proof is only a candidate, so none is handed out."""
        self.report.detail = reason
        for hole in self.report.holes:
            if hole.status in (HoleStatus.SEARCHING, HoleStatus.FOUND):
                hole.status, hole.reason, hole.proof = HoleStatus.NOT_PROVED, reason, None
            if not hole.proof:
                withdraw_steps(hole, reason)

    def findings(self) -> Findings:
        nodes: list[TreeNode] = []
        proofs = {}
        for index, hole in enumerate(self._holes):
            checked = hole.report.status is HoleStatus.PROVED
            if checked and hole.report.proof:
                proofs[index] = hole.report.proof
            used = {edge for root in hole.roots if checked for edge in root.proof_edges()}
            ids = {node: at for at, node in enumerate(hole.graph.nodes.values(), len(nodes))}
            for node, at in ids.items():
                tried = [
                    TriedTactic(
                        tactic=edge.tactic,
                        score=None if math.isnan(edge.candidate.score) else edge.candidate.score,
                        policy=edge.candidate.policy,
                        outcome=edge.outcome,
                        children=[ids[child] for child in edge.children],
                        in_proof=edge in used,
                    )
                    for edge in node.edges.values()
                ]
                nodes.append(TreeNode(id=at, hole=index, goal=node.goal, tried=tried))
        return Findings(self._source_key, proofs, Tree(nodes=nodes))

    def _too_many(self, opened: Opened) -> str | None:
        count, limit = (
            sum(hole.selected for hole in opened.holes),
            self._services.settings.max_holes,
        )
        if count > limit:
            return f"{count} holes are more than the {limit} of one job (max_holes). Use `only`."
        return None

    def _setup(self, opened: Opened) -> Setup:
        settings, profile = self._services.settings, self._services.policy.profile
        budget, search = self._request.budget.model_copy(), self._request.search
        budget.seconds = budget.seconds or min(settings.default_seconds, settings.max_seconds)
        defaults = profile.model_dump(include={"width", "temperature", "alpha"})
        given = search.model_dump(exclude_none=True)
        search = search.model_copy(update={"agents": settings.workers, **defaults, **given})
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
            **setup.search.model_dump(exclude={"reuse"}),
            **setup.budget.model_dump(include={"passes", "expansions"}),
        )
        context = Context(
            services.verifier, services.policy, parameters, report.usage, report.warnings
        )
        scope = opened.fingerprint if setup.search.reuse else uuid.uuid4().hex
        planning = Planning(self._planners, opened.lean, services.settings.planner_job_tokens)
        brief = Brief(
            self._request, self._source, context, Sharing(services.cache, scope), planning
        )
        self._holes = [HoleWork(brief, index, hole) for index, hole in enumerate(opened.holes)]
        report.holes = [hole.report for hole in self._holes]
        identity = f"{opened.fingerprint} {self._source.digest}"
        self._source_key = hashlib.sha256(identity.encode()).hexdigest()
        stored = await services.store.proofs(self._source_key) if setup.search.reuse else {}
        seconds = min(limit for limit in (setup.budget.seconds, setup.budget.hole_seconds) if limit)
        try:
            async with asyncio.TaskGroup() as group:
                for index, hole in enumerate(self._holes):
                    if hole.report.status is HoleStatus.SEARCHING:
                        group.create_task(hole.solve(seconds, stored.get(index)))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None

    async def _check(self) -> None:
        holes = self.report.holes
        proofs = {index: hole.proof for index, hole in enumerate(holes) if hole.proof}
        if not proofs:
            return
        checked = await self._services.verifier.check(self._source, proofs)
        self.report.result = checked.text
        self.report.warnings += checked.warnings
        for index, verdict in checked.verdicts.items():
            hole = holes[index]
            if verdict.rejected:
                hole.status, hole.proof = HoleStatus.NOT_PROVED, None
                hole.reason = (
                    f"The final check refused the proof that was found: {verdict.rejected}"
                )
                withdraw_steps(hole, hole.reason)
                continue
            hole.axioms, hole.rests_on = verdict.axioms, verdict.rests_on
            hole.status = HoleStatus.CONDITIONAL if verdict.rests_on else HoleStatus.PROVED
            if verdict.rests_on:
                hole.reason = f"It rests on a `sorry` in {', '.join(verdict.rests_on)}."

    async def _check_partial_proofs(self) -> None:
        holes = self.report.holes
        if proofs := {
            at: hole.partial_proof for at, hole in enumerate(holes) if hole.partial_proof
        }:
            checked = await self._services.verifier.check(self._source, proofs)
            for index, verdict in checked.verdicts.items():
                if verdict.rejected:
                    withdraw_steps(holes[index], f"The final check refused it: {verdict.rejected}")

    @contextmanager
    def _timed(self, field: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            setattr(self.report.usage, field, round(time.monotonic() - start, 3))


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
