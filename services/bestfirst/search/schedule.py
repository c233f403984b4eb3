"""How a budget is spent. Every share of one is in this file."""

import asyncio
from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    strategy: str  # a class, after its module in `strategies/`
    until: float  # the share of the budget by whose end it must return


# The strategies that get a hole's goal, in order. One with nothing to do returns at once, and
# leaves its time to the next. Refutation runs beside them all.
STAGES = (
    Stage("repair.Repair", until=0.75),
    Stage("opening.Opening", until=0.4),
    Stage("analogy.Analogy", until=0.65),
    Stage("draft.Draft", until=0.85),
    Stage("decompose.Decompose", until=0.85),
    Stage("conjecture.Conjecture", until=0.8),
    Stage("plan.UnderProvenSteps", until=0.94),
    Stage("repair.Repair", until=1),
    Stage("cached.CachedSearch", until=1),
    Stage("plan.UnderProvenSteps", until=1),
)
# Those that get a stuck step of a plan, or a gap of a draft.
NESTED_STAGES = (Stage("draft.Draft", until=1), Stage("decompose.Decompose", until=1))

# Shares of a hole's budget.
CHEAP_ROUNDS = 0.8  # at most, for the cheap tactics of all the holes, before any deep search
OPENING_TURN = 0.1  # plain search, before a planner is asked and before the thorough test
DATA = 0.7  # at most, for the data inside a proof and the holes that depend on it
DATA_VALUE = 0.15  # for those holes, under one value
PLAN_STEP = 0.2  # one step of a user's or a model's plan, or one turn of the main goal
CONJECTURE_STEP = 0.04  # the same for a built-in conjecture
CHEAP_EDITS = 0.3  # at most, for the edits of a broken proof that need no search
REPAIR_TURN = (
    0.07  # for a gap in the first round. Round n gives n times that, the smallest gap twice
)
BEFORE_ANALOGY = 0.25  # plain search, where no planner has led to an opening turn
ANALOGY_TURN = 0.05  # for the edits of a neighbour's proof, and for each of its gaps
DRAFT_GAP = 0.02  # for each gap of a draft, and for its edits
LEAST_GAP_SECONDS = 2
LEAST_STEP_SECONDS = 0.7  # in which a first induction can finish

# Shares of the job's time in Lean, which is its budget on each agent.
TESTING = 0.025  # looking for counterexamples
CONJECTURING = 0.06  # drawing conjectures from stuck goals

# Shares of a tactic's limits.
FIRST_TRY = 0.06
BRIEF_TRY = 0.02  # the same for `simp`, which seldom needs more unless it loops
SECOND_TRY = 0.25  # later, if that was not enough; later still it gets all of them
ERROR_TEXT = 0.1  # when it runs again, so that a model can be told why it failed
POLISHING = 0.2  # for a shorter version of a step that worked
WHOLE_PROOF = 4.0  # for a broken proof or a draft; by default, Lean's own limit
EDITED_PROOF = 0.25  # for an edit of one that is quick

# Others.
WAIT_FOR_LEASE = 0.5  # of a goal's time, for another search that is at work on the same goal
TOLERATED_OUTAGE = 0.1  # of a failed search, during which a service may have been away
SNAPSHOTS = 0.05  # of a job's time, for copies of its tree


@dataclass(frozen=True)
class TimeBudget:
    """A part of a hole's budget. Shares are always of the whole."""

    start: float  # of the whole, on the event loop's clock
    seconds: float
    deadline: float  # of this part

    @classmethod
    def of(cls, seconds: float) -> "TimeBudget":
        now = _now()
        return cls(now, seconds, now + seconds)

    @property
    def left(self) -> float:
        return max(self.deadline - _now(), 0)

    def until(self, share: float) -> "TimeBudget":
        return self._ending(self.start + self.seconds * share)

    def share(self, share: float) -> "TimeBudget":
        return self.next(self.seconds * share)

    def next(self, seconds: float) -> "TimeBudget":
        return self._ending(_now() + seconds)

    def _ending(self, deadline: float) -> "TimeBudget":
        return TimeBudget(self.start, self.seconds, min(deadline, self.deadline))


def _now() -> float:
    return asyncio.get_running_loop().time()
