"""The search for the `bestfirst` tactic: one goal of an unfinished file, with no job and no check.

The user's own Lean runs the proof, and so checks it.
"""

import re
import textwrap
import time
from dataclasses import replace

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import MOST_AGENTS, Budget, ProveRequest
from bestfirst.core.contracts.suggestions import GoalReply, GoalRequest
from bestfirst.core.contracts.verifier import Opened, OpenHole, Source, as_searched
from bestfirst.core.lean_style import Style
from bestfirst.core.runtime.meter import metering
from bestfirst.core.settings import Settings
from bestfirst.core.settings.limits import budget_seconds
from bestfirst.search.context import JobContext, Parameters, Services
from bestfirst.search.hole import HoleWork
from bestfirst.search.scoring import chosen_scores
from bestfirst.search.shares import now

# What follows the hole's own command cannot matter, and would only take time.
_NEXT_COMMAND = re.compile(r"^(?:theorem|lemma|example|section|namespace|#\w+) ", re.MULTILINE)


async def prove_at_cursor(
    settings: Settings, services: Services, request: GoalRequest, owner: str
) -> GoalReply:
    allowed = budget_seconds(
        settings, owner, ProveRequest(source="", budget=Budget(seconds=request.seconds))
    )
    seconds = request.seconds or min(settings.goal_seconds, allowed)
    source = Source(_without_rest(request), request.environment, owner=owner, urgent=True)
    opened = await services.verifier.open(source, [request.line])
    if opened.misreading:
        raise BadRequestError(opened.misreading)
    index, hole = _hole_at(opened, request)
    parameters = Parameters.default(services, min(settings.workers, MOST_AGENTS))
    job = JobContext(
        services,
        replace(parameters, planner="auto", lemmas=tuple(request.lemmas)),
        version=opened.lean,
        scores=await chosen_scores("auto", settings, services.verifier, source, opened),
        cache_scope=f"{owner} {opened.fingerprint}",
        tokens=settings.planner_job_tokens,
    )
    work, start = HoleWork(job, source, index, hole), time.monotonic()
    with metering(job.usage.lean_seconds):
        await work.solve(now() + seconds)
    found = work.report.model_dump(include=set(GoalReply.model_fields))
    reply = GoalReply(**found, seconds=round(time.monotonic() - start, 3))
    reply.warnings, reply.notice = opened.warnings + job.warnings, opened.sandbox_notice
    reply.replacement = reply.proof and _replacement(request, reply.proof)
    return reply


def _without_rest(request: GoalRequest) -> str:
    lines = request.source.split("\n")
    found = _NEXT_COMMAND.search(request.source, len("\n".join(lines[: request.line])))
    is_mutual = any(line.startswith("mutual") for line in lines[: request.line])
    return request.source[: found.start()] if found and not is_mutual else request.source


def _hole_at(opened: Opened, request: GoalRequest) -> tuple[int, OpenHole]:
    """After `<;>` one place has several goals, and the request says which it means."""
    for index, hole in enumerate(opened.holes):
        if (hole.line, hole.column) == (request.line, request.column):
            if hole.unsearchable or hole.is_data:
                raise BadRequestError(hole.unsearchable or "The goal is no proposition.")
            meant = as_searched(request.goal or "").split()
            same = {
                at: goal for at, goal in hole.goals.items() if as_searched(goal).split() == meant
            }
            return index, hole.model_copy(update={"goals": same or hole.goals})
    raise BadRequestError(opened.problem or "There is no `sorry` at that line and column.")


def _replacement(request: GoalRequest, proof: str) -> str:
    before = request.source.split("\n")[request.line - 1][: request.column]
    style, lines = Style.of(request.source), proof.split("\n")
    if not before.strip(" ·."):
        return f"\n{' ' * len(before)}".join(style.fit(lines, len(before)))
    if len(lines) == 1 and len(before + proof) <= style.width:
        return proof
    if before.endswith(("by ", "=> ")):
        depth = len(before) - len(before.lstrip(" ·")) + style.indent
        return "\n" + textwrap.indent("\n".join(style.fit(lines, depth)), " " * depth)
    return "(" + f"\n{' ' * (len(before) + 1)}".join(lines) + ")"
