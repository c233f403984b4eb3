"""The two loops of expert iteration. Every stage is kept, so running them again resumes."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.contracts.jobs import Budget, SearchOptions
from bestfirst.core.contracts.verifier import Pair
from bestfirst.core.store.checkpoints import Checkpoint
from bestfirst.core.store.traces import Proof, proofs_by
from bestfirst.trainer.corpus import Problem, Splits, distinct, sample
from bestfirst.trainer.models import Models
from bestfirst.trainer.recipe import Search
from bestfirst.trainer.rollouts import Rollouts
from bestfirst.trainer.rules import Histogram, on_plateau


class Score(BaseModel):
    solved: int
    of: int
    promoted: bool

    @property
    def share(self) -> float:
        return self.solved / self.of


class Round(BaseModel):
    number: int
    kind: Literal["cold start", "round", "reset"]
    checkpoint: Checkpoint
    score: Score
    pairs: int
    solved_so_far: int = 0  # of the practice problems
    histogram: Histogram | None = None
    unfiltered: Score | None = None


class Rounds:
    def __init__(self, models: Models, rollouts: Rollouts, splits: Splits) -> None:
        self._models, self._recipe, self._folder = models, models.recipe, models.folder
        self._rollouts = rollouts
        self._splits = splits
        self._proofs: dict[str, Proof] = {}  # of the practice problems
        self._easy: set[str] = set()
        self._tried: set[str] = set()

    async def run(self) -> AsyncIterator[Round]:
        base = await self._models.base(self._splits.cold_start)
        history = [await self._cold_start(base)]
        yield history[0]
        stage = [history[0].score.share]
        for number in range(1, self._recipe.rounds.count + 1):
            if on_plateau(stage, self._recipe.reset):
                best = max(reversed(history), key=lambda done: done.score.share)
                history.append(await self._reset(number, best.checkpoint, base))
                stage = []
            else:
                history.append(await self._round(number, history[-1].checkpoint))
            stage.append(history[-1].score.share)
            yield history[-1]

    async def _first_pairs(self) -> list[Pair]:
        """The library's, and those of the proofs that the built-in rules find."""
        if (teacher := self._recipe.teacher) is None:
            return self._splits.cold_start

        async def teach() -> dict[str, Proof]:
            problems = sample(self._splits.practice, teacher.problems, f"{self._recipe.seed} rules")
            budget, options = Budget(seconds=teacher.seconds), SearchOptions(agents=1, reuse=False)
            label = f"{self._folder.path.name}/teacher"
            return await self._rollouts.proofs(
                await self._rollouts.jobs(label, problems, budget, options)
            )

        proofs = await self._folder.once("0/teacher", dict[str, Proof], teach)
        taught = _pairs(list(filter(self._splits.admits, proofs.values())))
        return distinct([*self._splits.cold_start, *taught])

    async def _cold_start(self, base: Checkpoint) -> Round:
        pairs, made = await self._first_pairs(), base
        if pairs:
            made = await self._models.train("0", base, pairs, self._recipe.cold_start, [])
        score = await self._evaluate("0", made)
        return Round(number=0, kind="cold start", checkpoint=made, score=score, pairs=len(pairs))

    async def _round(self, number: int, current: Checkpoint) -> Round:
        recipe, label = self._recipe, str(number)
        problems = self._next_problems(label)
        if recipe.easy:
            self._easy |= set(await self._solve(label, "easy", current, problems, recipe.easy))
            problems = [problem for problem in problems if problem.id not in self._easy]
        self._proofs |= await self._solve(label, "rollouts", current, problems, recipe.rollouts)
        proofs = await self._all_proofs(label)
        replay = sample(self._splits.cold_start, recipe.rounds.replay, f"{recipe.seed} {label}")
        pairs = distinct([*_pairs(proofs), *replay])
        kept, histogram = await self._models.curate(label, current, pairs, recipe.rounds.tails)
        made = await self._models.train(label, current, kept, recipe.tuning, proofs)
        done = await self._record(number, "round", made, len(kept), histogram)
        if number in recipe.rounds.compare_unfiltered:
            label = f"{number}-unfiltered"
            other = await self._models.train(label, current, pairs, recipe.tuning, proofs)
            done.unfiltered = await self._evaluate(label, other, eligible=False)
        return done

    async def _reset(self, number: int, best: Checkpoint, base: Checkpoint) -> Round:
        """The best model proves all past problems again, and the base learns from the result."""
        recipe, label = self._recipe, str(number)
        wanted = self._tried - self._easy
        past = [problem for problem in self._splits.practice if problem.id in wanted]
        for name, proof in (await self._solve(label, "again", best, past, recipe.rollouts)).items():
            if len(proof.pairs) <= len(self._proofs.get(name, proof).pairs):
                self._proofs[name] = proof
        proofs = await self._all_proofs(label)
        found = distinct(_pairs(proofs)) or self._splits.cold_start
        kept, histogram = await self._models.curate(label, best, found, recipe.reset.tails)
        pairs = distinct([*await self._first_pairs(), *kept])
        made = await self._models.train(label, base, pairs, recipe.retraining, [])
        return await self._record(number, "reset", made, len(pairs), histogram)

    def _next_problems(self, label: str) -> list[Problem]:
        settled = self._easy | set(self._proofs)
        unsolved = [problem for problem in self._splits.practice if problem.id not in settled]
        chosen = sample(unsolved, self._recipe.rounds.problems, f"{self._recipe.seed} {label}")
        self._tried |= {problem.id for problem in chosen}
        return chosen

    async def _all_proofs(self, label: str) -> list[Proof]:
        """With those of the listed keys' own jobs."""
        read = partial(proofs_by, self._rollouts.store.database, self._recipe.corpus.traces)
        theirs = await self._folder.once(f"{label}/traces", list[Proof], read)
        return list(filter(self._splits.admits, [*self._proofs.values(), *theirs]))

    async def _solve(
        self, label: str, stage: str, by: Checkpoint, problems: list[Problem], search: Search
    ) -> dict[str, Proof]:
        name, seed = f"{label}/{stage}", self._recipe.seed
        # Evaluations all have one seed, so that only the model differs between them.
        salt = f"{seed}" if stage == "evaluation" else f"{seed} {name}"
        work = partial(self._rollouts.solve, name, by.name, problems, search, salt)
        return await self._folder.once(name, dict[str, Proof], work)

    async def _evaluate(self, label: str, made: Checkpoint, *, eligible: bool = True) -> Score:
        problems, search = self._splits.held_out, self._recipe.evaluation

        async def judge() -> Score:
            solved = len(await self._solve(label, "evaluation", made, problems, search))
            share = solved / len(problems)
            promoted = await self._models.registry.score(made.name, share, eligible=eligible)
            return Score(solved=solved, of=len(problems), promoted=promoted)

        return await self._folder.once(f"{label}/score", Score, judge)

    async def _record(
        self,
        number: int,
        kind: Literal["round", "reset"],
        made: Checkpoint,
        pairs: int,
        histogram: Histogram,
    ) -> Round:
        return Round(
            number=number,
            kind=kind,
            checkpoint=made,
            score=await self._evaluate(str(number), made),
            pairs=pairs,
            solved_so_far=len(self._proofs),
            histogram=histogram,
        )


def _pairs(proofs: list[Proof]) -> list[Pair]:
    return [pair for proof in proofs for pair in proof.pairs]
