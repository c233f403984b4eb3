"""Rounds of search, filter, fit, score and promotion. Running them again resumes."""

import asyncio
import math
from collections.abc import Set
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import BaseModel
from rich.console import Console

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import Budget, Job, JobStatus, SearchOptions
from bestfirst.core.scores import Scores, run_file
from bestfirst.core.settings.secrets import sha256
from bestfirst.trainer.corpus import Problem, sample
from bestfirst.trainer.folder import RunFolder, write_whole
from bestfirst.trainer.rollouts import Rollouts
from bestfirst.trainer.scores.examples import Example, examples_of
from bestfirst.trainer.scores.fit import fit

_HELD_OUT_SHARE = 0.25
_SIGNIFICANCE = 0.05


class Plan(BaseModel):
    rounds: int
    theorems: int  # that a round practises on
    seconds: float  # of search for each, on one core


@dataclass(frozen=True)
class Result:
    scores: Scores  # the best that were fitted
    before: int  # the held-out theorems that were proved at the start
    after: int
    of: int
    gained: bool  # beyond chance


def beyond_chance(before: Set[str], after: Set[str], tries: int = 1) -> bool:
    """An exact one-sided sign test, on the theorems that only one of the two sides has proved.

    The best of several `tries` has had more chances, so they share the level (Bonferroni).
    """
    won, differing = len(after - before), len(after ^ before)
    as_good = sum(math.comb(differing, wins) for wins in range(won, differing + 1))
    return as_good / (1 << differing) <= _SIGNIFICANCE / tries


def split(problems: list[Problem]) -> tuple[list[Problem], list[Problem]]:
    """Those to practise on, and those of the modules that are held out."""
    modules = sorted({problem.module for problem in problems}, key=sha256)
    if len(modules) < 2:
        raise BadRequestError("Learning needs theorems with tactic proofs in two modules or more.")
    held = set(modules[: max(1, round(len(modules) * _HELD_OUT_SHARE))])
    held_out = [problem for problem in problems if problem.module in held]
    return [problem for problem in problems if problem.module not in held], held_out


@dataclass(frozen=True)
class ScoreRounds:
    name: str
    plan: Plan
    data_dir: Path
    rollouts: Rollouts
    console: Console

    @property
    def _folder(self) -> RunFolder:
        return RunFolder(self.data_dir / "training" / self.name)

    async def run(self, problems: list[Problem], start: Scores) -> Result:
        practice, held_out = split(problems)
        held_out = sample(held_out, max(1, self.plan.theorems // 4), "held out")
        self.console.print(f"{len(practice)} theorems to practise on, and {len(held_out)} held out")
        current = start
        before = await self._proved(0, start, held_out)
        record = len(before)
        best = Result(start, len(before), -1, len(held_out), gained=False)
        for number in range(1, self.plan.rounds + 1):
            chosen = sample(practice, self.plan.theorems, str(number))
            fitting = partial(self._fit, number, current, chosen)
            fitted = await self._folder.once(f"{number}/scores", Scores, fitting)
            after = await self._proved(number, fitted, held_out)
            solved, gained = len(after), beyond_chance(before, after, self.plan.rounds)
            verdict = "promoted" if solved > record else "not promoted"
            self.console.print(
                f"Round {number}: {solved} held-out theorems against {record}; {verdict}"
            )
            if (gained, solved) > (best.gained, best.after):
                best = Result(fitted, len(before), solved, len(held_out), gained)
            if solved > record:
                current, record = fitted, solved
        return best

    async def _fit(self, number: int, current: Scores, problems: list[Problem]) -> Scores:
        jobs = await self._search(f"{number}/practice", current, problems)
        searches: dict[str, list[Example]] = {}
        for name, job in jobs.items():
            searches[name] = examples_of(await self.rollouts.store.tree(job))
        return await asyncio.to_thread(fit, current, searches)

    async def _proved(self, number: int, scores: Scores, problems: list[Problem]) -> set[str]:
        async def search() -> list[str]:
            jobs = await self._search(f"{number}/held-out", scores, problems)
            return [name for name, job in jobs.items() if job.status is JobStatus.PROVED]

        return set(await self._folder.once(f"{number}/proved", list[str], search))

    async def _search(self, label: str, scores: Scores, problems: list[Problem]) -> dict[str, Job]:
        text = scores.model_dump_json()
        write_whole(run_file(self.data_dir, name := sha256(text)[:16]), text.encode())
        options = SearchOptions(agents=1, reuse=False, temperature=0, scores=name)
        budget = Budget(seconds=self.plan.seconds)
        return await self.rollouts.jobs(f"{self.name}/{label} {name}", problems, budget, options)
