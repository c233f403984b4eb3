"""What the checker says about a command, and the verdict that follows under a request's axioms."""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.contracts.verifier import NATIVE, Verdict, how_to_allow

SORRY = "sorryAx"
AxiomKind = Literal["standard", "native", "other"]  # see `Core/Axioms.lean`


def kind_by_name(name: str) -> AxiomKind:
    """For a check that has only `#print axioms`, and knows that the file does not declare it."""
    if name in ("propext", "Classical.choice", "Quot.sound"):
        return "standard"
    compiled = ("Lean.ofReduceBool", "Lean.ofReduceNat", "Lean.trustCompiler")
    return "native" if name in compiled or "._native." in name else "other"


class Axiom(BaseModel, frozen=True):
    name: str
    kind: AxiomKind
    own: bool = False  # the file declares it

    def permitted(self, allowed: Collection[str]) -> bool:
        by_kind = self.kind == "standard" or (self.kind == "native" and NATIVE in allowed)
        return by_kind or self.name in allowed

    @property
    def refusal(self) -> str:
        native = self.kind == "native"
        whose = "the file's own axiom" if self.own and not native else "the axiom"
        return f"it rests on {whose} `{self.name}`. {how_to_allow(NATIVE if native else self.name)}"


class Judgement(BaseModel):
    command: int
    error: str | None = None
    constants: int = 0  # how many were judged
    axioms: list[Axiom] = []
    submitted_axioms: list[str] = []  # those that the command rested on before it was filled
    sorries: list[str] = []
    took: list[str] = []  # the section variables that the proof added to the statement

    def joined(self, other: "Judgement") -> "Judgement":
        """A command's examples are judged apart from the rest of it."""
        return Judgement(
            command=self.command,
            error=self.error or other.error,
            constants=self.constants + other.constants,
            axioms=list(dict.fromkeys(self.axioms + other.axioms)),
            submitted_axioms=self.submitted_axioms + other.submitted_axioms,
            sorries=list(dict.fromkeys(self.sorries + other.sorries)),
            took=list(dict.fromkeys(self.took + other.took)),
        )

    def verdict(self, allowed: Collection[str]) -> Verdict:
        extra = [found for found in self.axioms if not found.permitted(allowed)]
        extra = sorted((found for found in extra if found.name != SORRY), key=lambda a: a.name)
        submitted = [found for found in extra if found.name in self.submitted_axioms]
        return Verdict(
            rejected=self.error or next((found.refusal for found in submitted + extra), None),
            final=bool(submitted),
            axioms=sorted(found.name for found in self.axioms),
            rests_on=self.sorries,
            took=self.took,
        )
