"""An outline, with the questions that the rules ask of it."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from bestfirst.core.contracts.outline import KNOWN_TACTICS, Local, Outline

# A rule yields tactics with scores. A score stands for the log-probability that the tactic is part
# of the proof, lowered by what it costs to run.
Scored = Iterator[tuple[float, str]]

_BIT_VECTORS = {"BitVec", *(f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64))}
_WORD = re.compile(r"[^\s()\[\]{}⟨⟩,:;.]+")


class View:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.target = outline.target
        self.facts = [local for local in outline.locals if local.kind == "proof"]
        self.variables = [local for local in outline.locals if local.kind == "data"]
        self.lemmas = [fact.name for fact in self.facts if fact.general]
        # Under a plan, a lemma is proved among the variables of the theorem, which it ignores.
        self._standalone = bool(self.target.binders) or any(v.in_target for v in self.variables)
        self._missing = set(KNOWN_TACTICS) - set(outline.tactics)

    def can_run(self, tactic: str) -> bool:
        return self._missing.isdisjoint(set(_WORD.findall(tactic)) - self._names)

    @cached_property
    def _names(self) -> set[str]:
        return {local.name for local in self.outline.locals}

    @cached_property
    def own_definitions(self) -> list[str]:
        return [found.name for found in self.outline.definitions if found.own]

    @cached_property
    def library_definitions(self) -> list[str]:
        return [found.name for found in self.outline.definitions if not found.own]

    @cached_property
    def inductions(self) -> int:
        """How many induction hypotheses are in scope."""
        return sum(fact.name.startswith("ih") or "_ih" in fact.name for fact in self.facts)

    @cached_property
    def arithmetic(self) -> bool:
        statements = [self.target, *(local.type for local in self.outline.locals)]
        types = {name for found in statements for name in (found.head, found.carrier)}
        return bool(self.outline.numerals or types & {"Nat", "Int", "Fin"})

    @cached_property
    def has_bit_vectors(self) -> bool:
        types = {self.target.carrier, *(variable.type.head for variable in self.variables)}
        return not types.isdisjoint(_BIT_VECTORS)

    def matters(self, variable: Local) -> bool:
        if self._standalone and not variable.tied:
            return False
        return variable.in_target or any(variable.name in fact.mentions for fact in self.facts)

    def fresh(self, stems: Iterable[str], freed: str = "") -> list[str]:
        """Unused names like `stems`. `freed` is a name that the tactic takes away."""
        taken = self._names - {freed}
        names = []
        for stem in stems:
            stem = stem if stem.replace("'", "").isidentifier() and stem != "_" else "x"
            root = stem.rstrip("0123456789") or stem
            options = [stem, *(f"{root}{number}" for number in range(1, len(taken) + 2))]
            names.append(next(name for name in options if name not in taken))
            taken.add(names[-1])
        return names

    def exposing(self, tactic: str) -> str:
        """The tactic, after a `rename_i` for the inaccessible variables that it names."""
        hidden = [local.name for local in self.outline.locals if local.hidden]
        words = set(_WORD.findall(tactic)) if hidden else set()
        first = next((at for at, name in enumerate(hidden) if name in words), None)
        if first is None:
            return tactic
        names = [name if name in words else "_" for name in hidden[first:]]
        return f"rename_i {' '.join(names)}\n{tactic}"


def listing(names: Iterable[str]) -> str:
    """The argument list of `simp` or `grind`, with its leading blank."""
    joined = ", ".join(names)
    return f" [{joined}]" if joined else ""
