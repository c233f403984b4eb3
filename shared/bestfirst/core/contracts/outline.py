"""A goal's structure, as the worker reports it (`Bestfirst/Outline.lean`)."""

from typing import Literal

from pydantic import BaseModel

MATHLIB_TACTICS = (
    *("aesop", "field_simp", "gcongr", "linarith", "nlinarith", "norm_num", "positivity", "ring"),
    *("ring_nf", "tauto"),
)
# An outline says which of these the goal's file has imported.
KNOWN_TACTICS = (
    *("ac_rfl", "by_cases", "bv_omega", "decide", "ext", "fun_cases", "fun_induction", "funext"),
    *("grind", "norm_cast", "obtain", "omega", "push_cast", "rcases", "rwa", "simp_all", "simpa"),
    *("solve_by_elim", *MATHLIB_TACTICS),
)
NATIVE_TACTICS = ("bv_decide",)  # listed only where the request allows their axioms


class Statement(BaseModel):
    text: str
    head: str = ""  # its outermost constant, or one of `∀`, `→` and `let`
    binders: list[str] = []  # a name for each thing that `intro` would introduce
    conclusion: str = ""  # the head that is left after them
    carrier: str = ""  # the type that a concluding relation compares in
    branches: bool = False  # it has an `if` or a `match` to split


class ConstructorField(BaseModel):
    name: str
    recursive: bool


class Constructor(BaseModel):
    name: str
    fields: list[ConstructorField]


class Local(BaseModel):
    name: str
    type: Statement
    kind: Literal["proof", "data", "type", "instance"]
    hidden: bool = False  # inaccessible: `name` is free, but `rename_i` has to give it first
    constructors: list[Constructor] = []
    mentions: list[str] = []
    in_target: bool = False
    tied: bool = True  # the target mentions it, or is linked to it through hypotheses
    general: bool = False  # a quantified fact about no variable of the goal: a lemma
    blocks_target: int = 0  # calls in the target that cannot unfold until it is a constructor
    blocks_facts: int = 0  # the same, in the hypotheses
    pivot: bool = False  # a `match` waits for it, or a call that already has a constructor


class Definition(BaseModel):
    name: str
    own: bool  # declared in the user's file
    recursive: bool
    in_target: bool


class Call(BaseModel):
    text: str
    recursive: bool
    on_variables: bool


class Power(BaseModel):
    base: int
    exponent: str
    carrier: str


class Product(BaseModel):
    text: str
    factors: list[str]
    value: int | None  # the numeral that a hypothesis equates it with
    carrier: str


class Outline(BaseModel):
    locals: list[Local]
    target: Statement
    constructors: list[Constructor] = []
    definitions: list[Definition] = []
    calls: list[Call] = []
    unfolds: bool = False  # `simp` can unfold a definition of the file in the target
    numerals: list[int] = []
    moduli: list[int] = []
    powers: list[Power] = []
    products: list[Product] = []
    tactics: list[str] = []


class Premise(BaseModel):
    name: str
    relevance: float  # from 0 to about 1.5
    simp: bool


class PremiseStep(Premise):
    """A theorem that fits the target, or the hypothesis `fact`, and what using it would leave."""

    use: Literal["apply", "mp", "mpr", "rewrite", "backward", "forward"]
    fact: str | None
    goals: int
    closes: bool
    growth: float
    arity: int


class Premises(BaseModel):
    """The theorems that are selected for a goal (`Bestfirst/Premises.lean`), best first."""

    steps: list[PremiseStep] = []
    related: list[Premise] = []
    complete: bool = True  # false if asking again may give more
