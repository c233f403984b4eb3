"""The plan loop: prove steps one by one, try the main goal, and plan again when either is stuck."""

import asyncio

from bestfirst.core.contracts.jobs import PlanStep, StepStatus
from bestfirst.core.runtime.tasks import race
from bestfirst.search.advice import Adviser
from bestfirst.search.chain import Chain
from bestfirst.search.subgoals import Subgoal

# Shares of the budget.
PLAIN_SHARE = 0.1  # for plain search, before `auto` turns to a planner
_CLOSING_SHARE = 0.2  # at the end, for the main goal under all that has been proven
_USER_STEP_SHARE = 0.2
_EMPTY_PLANS = 3  # in a row end the loop


class PlanLoop:
    def __init__(
        self, chain: Chain, adviser: Adviser, seconds: float, step_seconds: float | None
    ) -> None:
        self._chain = chain
        self._adviser = adviser
        self._seconds = seconds
        self._step_seconds = step_seconds
        self._deadline = asyncio.get_running_loop().time() + seconds
        self._queue: list[PlanStep] = []

    async def run(self, own_plan: list[str]) -> None:
        """Leaves the root proved, if it can be."""
        chain = self._chain
        try:
            async with asyncio.timeout_at(self._deadline):
                await self._rounds(own_plan)
                if chain.main is not chain.root:
                    await chain.main.attack(self._left() * 0.7)
                await chain.root.attack(self._left())
                await chain.main.attack(self._left())
        except TimeoutError:
            pass
        finally:
            for step in chain.steps:
                if step.status is StepStatus.PENDING:
                    step.status = StepStatus.DROPPED
                elif step.status is StepStatus.PROVING:
                    step.status, step.reason = StepStatus.STUCK, "The search ended first."

    async def _rounds(self, own_plan: list[str]) -> None:
        chain, empty = self._chain, 0
        if own_plan:
            self._queue = await chain.propose(own_plan, "user")
            await self._follow(_USER_STEP_SHARE)
        while (profile := self._adviser.profile) and self._planning() and empty < _EMPTY_PLANS:
            await self._replan(profile.name, chain.root if profile.conjectures else chain.main)
            empty = 0 if self._queue else empty + 1
            await self._follow(profile.step_share)

    async def _replan(self, planner: str, meanwhile: Subgoal) -> None:
        """A model thinks for a long time, and conjectures are drawn on one core only."""
        texts: list[str] = []

        async def ask() -> None:
            texts.extend(await self._adviser.ask(self._queue))

        await race(ask(), meanwhile.attack(self._left()))
        if texts:
            for step in self._queue:
                step.status = StepStatus.DROPPED
            self._queue = await self._chain.propose(texts, planner)

    async def _follow(self, share: float) -> None:
        """Work through the plan. Returns early if it is time to ask for another."""
        chain = self._chain
        while self._queue and self._planning():
            profile = self._adviser.profile
            proven = await self._prove(self._queue.pop(0), share)
            if not proven and profile and not profile.conjectures:
                return
        if not chain.root.node.proved and not await chain.main.attack(self._turn(share)):
            self._adviser.note(None, chain.main.search.stuck())

    async def _prove(self, step: PlanStep, share: float) -> bool:
        if (opened := await self._chain.open(step)) is None:
            self._adviser.note(step, [])
            return False
        edge, subgoal = opened
        if not await subgoal.attack(self._turn(share)):
            step.status, step.reason = StepStatus.STUCK, "The search found no proof."
            self._adviser.note(step, subgoal.search.stuck())
        elif step.planner == "builtin" and _is_routine(subgoal):
            step.status, step.reason = StepStatus.DROPPED, "`simp` knows it already."
            self._adviser.note(step, [])
        else:
            self._chain.extend(step, edge)
        return step.status is StepStatus.PROVEN

    def _planning(self) -> bool:
        return not self._chain.root.node.proved and self._left() > self._seconds * _CLOSING_SHARE

    def _turn(self, share: float) -> float:
        return min(self._step_seconds or self._seconds * share, self._left())

    def _left(self) -> float:
        """Nothing is left to do once the root is proved."""
        if self._chain.root.node.proved:
            return 0
        return self._deadline - asyncio.get_running_loop().time()


def _is_routine(subgoal: Subgoal) -> bool:
    """In the context, such a conjecture would only slow every later `simp_all`."""
    return all(edge.tactic.startswith(("intro", "simp")) for edge in subgoal.node.proof_edges())
