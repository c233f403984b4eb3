"""What the trainer may learn from: the steps of proofs that passed the final check."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import BaseModel

from bestfirst.core.contracts.verifier import Outcome, Pair
from bestfirst.core.store.database import Database
from bestfirst.core.store.schema import jobs, states, steps


class Proof(BaseModel):
    pairs: list[Pair] = []
    rejected: list[Pair] = []  # at its states, by Lean itself: never a timeout or a crash


async def proof_of(database: Database, job_id: str) -> Proof:
    """Steps that came from a plan or from the cache have no score, and are left out."""
    joined = steps.join(states, sa.and_(states.c.job_id == job_id, states.c.id == steps.c.state))
    used = sa.select(steps.c.state).where(steps.c.job_id == job_id, steps.c.in_proof)
    query = sa.select(states.c.goal, steps.c.tactic, steps.c.in_proof).select_from(joined)
    query = query.where(steps.c.job_id == job_id, steps.c.state.in_(used.correlate(None)))
    query = query.where(steps.c.score.is_not(None))
    query = query.where(sa.or_(steps.c.in_proof, steps.c.outcome == Outcome.ERROR))
    found: defaultdict[bool, list[Pair]] = defaultdict(list)
    for goal, tactic, in_proof in await database.rows(
        query.order_by(steps.c.state, steps.c.number)
    ):
        found[in_proof].append(Pair(state=goal, tactic=tactic))
    return Proof(pairs=found[True], rejected=found[False])


async def proofs_by(database: Database, owners: Sequence[str]) -> list[Proof]:
    proved = sa.exists().where(steps.c.job_id == jobs.c.id, steps.c.in_proof)
    query = sa.select(jobs.c.id).where(jobs.c.owner.in_(owners), proved)
    query = query.where(jobs.c.finished_at.is_not(None)).order_by(jobs.c.number)
    return [await proof_of(database, job_id) for (job_id,) in await database.rows(query)]
