"""What a job leaves behind: checked proofs for later requests, and traces for the trainer."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from bestfirst.core.contracts.jobs import ProveRequest, Tree, TreeNode, TriedTactic
from bestfirst.core.store.schema import proofs, states, steps

Batch = tuple[sa.Table, list[dict[str, Any]]]
TRAINER = "bestfirst trainer"  # owns the jobs of training runs; no API key's name has a blank
_BATCH_ROWS = 2000


@dataclass(frozen=True)
class JobRecord:
    source_key: str
    proofs: dict[int, str]
    tree: Tree


def trace_batches(job_id: str, tree: Tree) -> list[Batch]:
    """A tree's rows, in portions that each take a moment to write."""
    rows: dict[sa.Table, list[dict[str, Any]]] = {
        states: [{"job_id": job_id, **node.model_dump(exclude={"tried"})} for node in tree.nodes],
        steps: [
            {"job_id": job_id, "state": node.id, "number": number, **tried.model_dump()}
            for node in tree.nodes
            for number, tried in enumerate(node.tried)
        ],
    }
    return [
        (table, values[start : start + _BATCH_ROWS])
        for table, values in rows.items()
        for start in range(0, len(values), _BATCH_ROWS)
    ]


def delete_trace(connection: sa.Connection, job_id: str) -> None:
    for table in (steps, states):
        connection.execute(table.delete().where(table.c.job_id == job_id))


def write_proofs(connection: sa.Connection, job_id: str, record: JobRecord) -> None:
    origin = {"source_key": record.source_key, "job_id": job_id}
    rows = [{**origin, "hole": at, "proof": text} for at, text in record.proofs.items()]
    if rows:
        write_batch(connection, (proofs, rows))


def write_batch(connection: sa.Connection, batch: Batch) -> None:
    table, rows = batch
    connection.execute(_insert(connection, table), [_storable(row) for row in rows])


def _insert(connection: sa.Connection, table: sa.Table) -> sa.Insert:
    if table is not proofs:
        return table.insert()
    # Two jobs on one text can finish at the same moment.
    insert = (sqlite if connection.dialect.name == "sqlite" else postgresql).insert(table)
    newer = {"proof": insert.excluded.proof, "job_id": insert.excluded.job_id}
    upsert: sa.Insert = insert.on_conflict_do_update(index_elements=table.primary_key, set_=newer)
    return upsert


def _storable(row: dict[str, Any]) -> dict[str, Any]:
    """Postgres takes no NUL, and a file can make Lean print one."""
    return {k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in row.items()}


def read_request(stored: dict[str, Any]) -> ProveRequest:
    """A later release may have accepted it, with fields that this one does not know."""
    return ProveRequest.model_validate(stored, extra="ignore")


def read_proofs(connection: sa.Connection, source_key: str) -> dict[int, str]:
    rows = connection.execute(proofs.select().where(proofs.c.source_key == source_key))
    return {row.hole: row.proof for row in rows}


def read_tree(connection: sa.Connection, job_id: str) -> Tree:
    query = states.select().where(states.c.job_id == job_id).order_by(states.c.id)
    nodes = {
        row.id: TreeNode(id=row.id, hole=row.hole, goal=row.goal, tried=[])
        for row in connection.execute(query)
    }
    query = steps.select().where(steps.c.job_id == job_id).order_by(steps.c.state, steps.c.number)
    for row in connection.execute(query):
        nodes[row.state].tried.append(TriedTactic.model_validate(row._mapping))
    return Tree(nodes=list(nodes.values()))
