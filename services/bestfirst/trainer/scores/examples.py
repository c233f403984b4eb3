"""Turns a search's tree into examples: which tactics led to a proof of their goal, at what cost."""

from collections import defaultdict

from pydantic import BaseModel

from bestfirst.core.contracts.jobs import Tree, TriedTactic
from bestfirst.core.contracts.verifier import Outcome
from bestfirst.core.scores import goal_features, lemma_features

_WORKED = (Outcome.OPEN, Outcome.CLOSED)


class Tried(BaseModel):
    rule: str
    lemmas: list[str]
    score: float
    seconds: float
    helped: bool


class Example(BaseModel):
    """One goal of one theorem's search."""

    features: list[str]
    tried: list[Tried]


def examples_of(tree: Tree) -> list[Example]:
    """A crash teaches nothing. A step whose goals stayed open counts as one that did not help.

    Leaving those out would make each rule that always leaves goals look certain to succeed.
    """
    proved = _proved(tree)

    def helped(step: TriedTactic) -> bool:
        return step.outcome in _WORKED and proved.issuperset(step.children)

    examples = []
    for node in tree.nodes:
        tried = [
            Tried(
                rule=s.rule,
                lemmas=lemma_features(s.tactic),
                score=s.score,
                seconds=s.seconds,
                helped=helped(s),
            )
            for s in node.tried
            if s.rule and s.score is not None and s.seconds and s.outcome != Outcome.CRASH
        ]
        examples += [Example(features=goal_features(node.goal), tried=tried)] if tried else []
    return examples


def _proved(tree: Tree) -> set[int]:
    steps = [
        (node.id, set(s.children))
        for node in tree.nodes
        for s in node.tried
        if s.outcome in _WORKED
    ]
    waiting = defaultdict(list)
    for step in steps:
        for child in step[1]:
            waiting[child].append(step)
    proved: set[int] = set()
    pending = [node for node, children in steps if not children]
    while pending:
        if (node := pending.pop()) not in proved:
            proved.add(node)
            pending += [parent for parent, children in waiting[node] if children <= proved]
    return proved
