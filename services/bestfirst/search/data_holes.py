"""Fills the data inside a proof, such as a witness, together with the holes that depend on it.

Lean suggests values. Each is written into a copy of the text, whose remaining holes are searched.
"""

from collections.abc import Sequence
from dataclasses import replace

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.jobs import HoleStatus
from bestfirst.core.contracts.verifier import OpenHole, Source, State
from bestfirst.core.runtime.tasks import each_of
from bestfirst.search.context import JobContext
from bestfirst.search.hole import HoleWork
from bestfirst.search.scheduler import Exit
from bestfirst.search.shares import now

_MOST_VALUES = 8
# The seconds on the clock under one value, and their factor from one round to the next.
_FIRST_SECONDS, _GROWTH = 2.0, 4


def dependent_groups(holes: Sequence[OpenHole]) -> list[list[int]]:
    """The holes that are linked by data, as indices in order."""
    groups = [{at} for at, hole in enumerate(holes) if hole.is_data]
    for at, hole in enumerate(holes):
        if hole.needs:
            linked = [group for group in groups if group & {at, *hole.needs}]
            groups = [group for group in groups if group not in linked] + [{at}.union(*linked)]
    return [sorted(group) for group in groups]


class DataFiller:
    def __init__(
        self, job: JobContext, holes: Sequence[HoleWork], errors: int, deadline: float
    ) -> None:
        self._job = job
        self._holes = holes
        self._errors = errors  # that the text has elsewhere
        self._deadline = deadline
        self._seconds = _FIRST_SECONDS
        self._was_hurried = False

    async def fill(self, source: Source, opened: Sequence[OpenHole], group: list[int]) -> bool:
        """Leaves every hole of the group `found`, or all of them as they were."""
        while not await self._fill(source, opened, {at: at for at in group}):
            if not self._was_hurried or now() >= self._deadline:
                return False
            self._seconds, self._was_hurried = self._seconds * _GROWTH, False
        return True

    async def _fill(
        self, source: Source, opened: Sequence[OpenHole], places: dict[int, int]
    ) -> bool:
        """`places` gives, for each hole that is left, its index among the `opened` of this text."""
        first = next((at for at, place in places.items() if opened[place].is_data), None)
        if first is None:
            return await self._prove(source, opened, places)
        place = places[first]
        rest = {at: other - (other > place) for at, other in places.items() if at != first}
        for value in await self._values(source, opened, place):
            if now() >= self._deadline:
                break
            copy = replace(source, text=_with_value(source.text, opened[place], value))
            found = await self._job.services.verifier.open(copy)
            errors = sum(message.severity == "error" for message in found.diagnostics)
            fits = len(found.holes) == len(opened) - 1 and errors <= self._errors
            if fits and await self._fill(copy, found.holes, rest):
                self._holes[first].accept(f"exact {value}")
                return True
        return False

    async def _values(self, source: Source, opened: Sequence[OpenHole], place: int) -> list[str]:
        """Those that pass the tests of the dependent goals, and then any of the right type."""
        verifier, hole = self._job.lean, opened[place]
        found: list[str] = []
        for goal in (goal for other in opened if place in other.needs for goal in other.goals):
            found += await questions.values(verifier, State(source, goal), (hole.line, hole.column))
        found.sort(key=found.copy().count, reverse=True)
        found += await questions.values(verifier, State(source, min(hole.goals)), None)
        return list(dict.fromkeys(found))[:_MOST_VALUES]

    async def _prove(
        self, source: Source, opened: Sequence[OpenHole], places: dict[int, int]
    ) -> bool:
        works = {at: HoleWork(self._job, source, p, opened[p]) for at, p in places.items()}
        searched = [work for work in works.values() if work.is_open]
        turn = min(now() + self._seconds, self._deadline)
        await each_of(lambda work: work.solve(turn), searched, len(searched))
        self._was_hurried |= any(work.exit is Exit.OUT_OF_TIME for work in searched)
        if any(work.report.status is not HoleStatus.FOUND for work in searched):
            return False
        for at, work in works.items():
            self._holes[at].accept(work.report.proof or "trivial", work)
        return True


def _with_value(text: str, hole: OpenHole, value: str) -> str:
    lines = text.removeprefix("\ufeff").split("\n")
    line, written = lines[hole.line - 1], f"(exact {value})" if hole.is_tactic else f"({value})"
    lines[hole.line - 1] = line[: hole.column] + written + line[hole.end_column :]
    return "\n".join(lines)
