"""What a job's searches leave for the store."""

import math

from bestfirst.core.contracts.jobs import HoleStatus, Tree, TreeNode, TriedTactic
from bestfirst.core.store.records import JobRecord
from bestfirst.search.hole import HoleWork


def record(source_key: str, holes: list[HoleWork]) -> JobRecord:
    nodes: list[TreeNode] = []
    proofs = {}
    for index, hole in enumerate(holes):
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
    return JobRecord(source_key, proofs, Tree(nodes=nodes))
