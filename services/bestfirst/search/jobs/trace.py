"""What a job's searches leave for the store."""

import math

from bestfirst.core.contracts.jobs import HoleStatus, Tree, TreeNode, TriedTactic
from bestfirst.core.store.records import JobRecord
from bestfirst.search.jobs.job import JobWork


def record_of(work: JobWork) -> JobRecord:
    nodes: list[TreeNode] = []
    proofs = {}
    for index, hole in enumerate(work.holes):
        checked = hole.report.status is HoleStatus.PROVED
        if checked and hole.report.proof:
            proofs[index] = hole.whole_proof or hole.report.proof
        used = {edge for root in hole.roots if checked for edge in root.proof_edges()}
        ids = {node: at for at, node in enumerate(hole.graph.nodes.values(), len(nodes))}
        for node, at in ids.items():
            tried = [
                TriedTactic(
                    tactic=edge.tactic,
                    score=None if math.isnan(edge.candidate.score) else edge.candidate.score,
                    policy=edge.candidate.policy,
                    rule=edge.candidate.rule,
                    seconds=edge.seconds,
                    outcome=edge.outcome,
                    children=[ids[child] for child in edge.children],
                    in_proof=edge in used,
                )
                for edge in node.edges.values()
            ]
            nodes.append(TreeNode(id=at, hole=index, goal=node.goal, tried=tried))
    return JobRecord(work.source_key, proofs, Tree(nodes=nodes))
