"""A proof as the subgoal cache holds it, and its use on a goal with other names."""

import re

from pydantic import BaseModel

from bestfirst.search.graph.proof import Proof

_NAME = re.compile(r"(?<![\w.'])[^\W\d][\w']*")


class SharedProof(BaseModel):
    names: list[str]  # of its goal's variables
    proof: Proof

    def renamed(self, names: list[str]) -> Proof:
        """By a permutation, so that a name that the proof introduces never captures the goal's."""
        forward = dict(zip(self.names, names, strict=False))
        freed = [name for name in forward if name not in forward.values()]
        claimed = [name for name in forward.values() if name not in forward]
        return _renamed(self.proof, forward | dict(zip(claimed, freed, strict=False)))


def _renamed(proof: Proof, names: dict[str, str]) -> Proof:
    tactic = _NAME.sub(lambda word: names.get(word[0], word[0]), proof.tactic)
    return Proof(tactic, tuple(_renamed(part, names) for part in proof.parts), proof.goals)
