"""A goal's outline, with the questions that the rules ask of it."""

import re
from collections.abc import Iterable
from functools import cached_property

from bestfirst.core.contracts.outline import Local, Outline, Premises

ORDERS = ("LE.le", "LT.lt", "GE.ge", "GT.gt")
MACHINE_INTEGERS = {f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)}
WHICHEVER = "whichever?\n"  # before tactics, one on each line, of which those that work are kept
_MOST_LIBRARY_DEFINITIONS = 6
_MOST_LAWS = 16
_WORD = re.compile(r"[^\s()\[\]{}⟨⟩,:;.]+")


class Goal:
    def __init__(self, outline: Outline, premises: Premises) -> None:
        self.outline = outline
        self.premises = premises
        self.target = outline.target
        self.tactics = set(outline.tactics)
        self.facts = [local for local in outline.locals if local.kind == "proof"]
        self.variables = [local for local in outline.locals if local.kind == "data"]
        self.lemmas = [fact for fact in self.facts if fact.general]
        self.has_only_lemmas = len(self.lemmas) == len(self.facts)
        self.inductions = sum(fact.induction_hypothesis for fact in self.facts)
        self.simp = "simp_all" if self.facts and "simp_all" in self.tactics else "simp"
        self.own_definitions = [found for found in outline.definitions if found.own]
        library = [found for found in outline.definitions if not found.own]
        self.library_definitions = library[:_MOST_LIBRARY_DEFINITIONS]
        self.defining_laws = [law for law in outline.laws if law.kind == "defining"]
        # What `simp` and `grind` need to see through the project's definitions.
        self.for_simp = [law.name for law in self.defining_laws if not law.simp]
        self.for_simp += [found.name for found in self.own_definitions if not found.loops]
        self.for_grind = [law.name for law in self.defining_laws if law.grind]
        self.for_grind += [found.name for found in self.own_definitions if not found.reducible]
        self.for_grind += outline.predicates
        others = [law.name for law in outline.laws if law.grind and law.kind != "defining"]
        self.grind_laws = others[:_MOST_LAWS]
        self._names = {local.name for local in outline.locals}
        self._hidden = [local.name for local in outline.locals if local.hidden]
        # Under a plan, a lemma is proved among the variables of the theorem, which it ignores.
        self._standalone = bool(self.target.binders) or any(v.in_target for v in self.variables)

    @cached_property
    def is_arithmetic(self) -> bool:
        statements = [self.target, *(local.type for local in self.outline.locals)]
        types = {name for found in statements for name in (found.head, found.carrier)}
        return bool(self.outline.numerals or types & {"Nat", "Int", "Fin"})

    @cached_property
    def has_bit_vectors(self) -> bool:
        types = {self.target.carrier, *(variable.type.head for variable in self.variables)}
        return bool(types & {"BitVec", *MACHINE_INTEGERS})

    def matters(self, variable: Local) -> bool:
        """Whether the target or a hypothesis of this goal speaks of the variable."""
        if self._standalone and not variable.tied:
            return False
        return variable.in_target or any(variable.name in fact.mentions for fact in self.facts)

    def alternatives(self, head: str, cases: Iterable[tuple[str, list[str]]], *freed: str) -> str:
        """A tactic `with` each case, a name like each of its stems, and its proof left as `?_`."""
        lines = [" ".join([name, *self.fresh(stems, *freed)]) for name, stems in cases]
        return f"{head} with" + "".join(f"\n| {line} => ?_" for line in lines)

    def fresh(self, stems: Iterable[str], *freed: str) -> list[str]:
        """Unused names like `stems`. The tactic takes the `freed` names away."""
        taken = self._names - set(freed)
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
        if not (hidden := self._hidden):
            return tactic
        if tactic.startswith(WHICHEVER):
            return WHICHEVER + self.exposing(tactic.removeprefix(WHICHEVER))
        words = set(_WORD.findall(tactic))
        first = next((at for at, name in enumerate(hidden) if name in words), None)
        if first is None:
            return tactic
        names = [name if name in words else "_" for name in hidden[first:]]
        return f"rename_i {' '.join(names)}\n{tactic}"


def listing(names: Iterable[str]) -> str:
    """The argument list of `simp` or `grind`, with its leading blank."""
    joined = ", ".join(dict.fromkeys(names))
    return f" [{joined}]" if joined else ""
