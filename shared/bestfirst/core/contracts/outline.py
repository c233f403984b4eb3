"""A goal's structure, as the worker reports it (`Outline/Outline.lean`)."""

from typing import Literal

from pydantic import BaseModel

MATHLIB_TACTICS = (
    *("abel1", "aesop", "field_simp", "fin_cases", "fun_prop", "gcongr", "interval_cases"),
    *("linarith", "linear_combination", "nlinarith", "norm_num", "order", "positivity", "qify"),
    *("ring1", "ring_nf", "tauto", "zify"),
)
COMMON_TACTICS = (
    *("ac_rfl", "by_cases", "bv_omega", "decide", "decide +kernel", "ext", "fun_cases"),
    *("fun_induction", "funext", "grind", "norm_cast", "obtain", "omega", "push_cast", "rcases"),
    *("rwa", "simp_all", "simpa", "solve_by_elim"),
)
# An outline says which of these the goal's file has. `constructor!` came with Lean 4.35.
KNOWN_TACTICS = (*COMMON_TACTICS, *MATHLIB_TACTICS, "constructor!")
NATIVE_TACTICS = ("bv_decide",)  # listed only where the request allows their axioms
# The worker's own steps (`Outline/Searches.lean`). A proof has the tactics that they find.
SEARCHING_TACTICS = ("chain?", "witness?", "loop?", "whichever?")


Operator = Literal[
    "division", "inverse", "less", "cast", "size", "sum", "product", "absolute", "subtraction"
]


class Statement(BaseModel):
    """A proposition is described with the project's definitions unfolded at its head."""

    text: str = ""  # only to be quoted in tactics. Lean gives it for goals about natural numbers
    head: str = ""  # its outermost constant, or one of `∀`, `→` and `let`
    binders: list[str] = []  # a name for each thing that `intro` would introduce
    conclusion: str = ""  # the head that is left after them
    in_project: bool = False  # that head is a variable, or a predicate of the project
    folded: bool = False  # a definition had to be unfolded
    is_open: bool = False  # it has a metavariable, such as a witness that is still to be found
    carrier: str = ""  # the type that a concluding relation compares in
    branches: bool = False  # it has an `if` or a `match` to split
    operators: list[Operator] = []
    subtracts_left: bool = False  # it is an equation with a subtraction on that side
    subtracts_right: bool = False
    disjuncts: int = 1
    lists_values: bool = False  # each disjunct gives a variable's value
    gives_value: bool = False  # it is an equation with a variable for one side
    at_successor: bool = False  # it says something about `n + 1` for all `n`


class ConstructorField(BaseModel):
    name: str
    recursive: bool


class Constructor(BaseModel):
    name: str
    fields: list[ConstructorField]


class Derivation(BaseModel):
    """A hypothesis that is a proof of an inductive predicate."""

    in_project: bool
    possible: list[str] | None  # the constructors that `cases` leaves; None if it fails
    fixed: list[str]  # the indices that are no variable of their own
    free: list[str]  # the others
    is_mutual: bool


class Family(BaseModel):
    """How to do induction on a value of a mutual or nested type."""

    eliminator: str  # with a motive for each other type
    alternatives: list[Constructor]  # their fields include the induction hypotheses


class Local(BaseModel):
    name: str
    type: Statement
    kind: Literal["proof", "data", "type", "instance"]
    hidden: bool = False  # inaccessible: `name` is free, but `rename_i` has to give it first
    constructors: list[Constructor] = []
    mentions: list[str] = []
    definitions: list[str] = []  # those of the outline that its type has
    in_target: bool = False
    tied: bool = True  # the target mentions it, or is linked to it through hypotheses
    general: bool = False  # a quantified fact about no variable of the goal: a lemma
    blocks_target: int = 0  # calls in the target that cannot unfold until it is a constructor
    blocks_facts: int = 0  # the same, in the hypotheses
    pivot: bool = False  # a `match` waits for it, or a call that already has a constructor
    induction_hypothesis: bool = False
    is_target: bool = False  # it states the target itself
    bound: int | None = None  # a numeral that a hypothesis keeps it below
    pattern: str = ""  # for `obtain`, if it is a conjunction, disjunction or existential
    injective: bool = False  # it is an equation between constructors
    derivation: Derivation | None = None
    family: Family | None = None
    in_exponent: bool = False  # of a numeral's power
    factor: int = 1  # divides its coefficient wherever the target has it

    @property
    def is_recursive(self) -> bool:
        return any(field.recursive for found in self.constructors for field in found.fields)


class Definition(BaseModel):
    name: str
    own: bool  # declared in the user's file, or in its project with no `simp` lemmas to use instead
    recursive: bool
    in_target: bool
    in_project: bool = False
    direct: bool = True  # the goal has it, and not only a definition that it calls
    has_lemmas: bool = False  # for `simp`
    loops: bool = False  # `simp` could unfold it for ever
    reducible: bool = False  # `grind` unfolds it anyway, and refuses it as an argument


class Law(BaseModel):
    """A theorem of the project about the goal's constants (`Shared/Laws.lean`)."""

    name: str
    kind: Literal["defining", "simplifying", "equation", "other"]
    grind: bool  # `grind` accepts it
    simp: bool  # `simp` has it already


class Consequence(BaseModel):
    """A quantified hypothesis or a lemma, applied to facts (`Shared/Forward.lean`)."""

    term: str
    source: str
    is_lemma: bool
    guessed: bool  # an argument is just some variable in scope
    pattern: str  # for `obtain`, if the result can be taken apart


class Call(BaseModel):
    text: str
    recursive: bool
    on_variables: bool


class Power(BaseModel):
    base: int
    exponent: str
    carrier: str
    in_facts: bool = False


class Product(BaseModel):
    text: str
    factors: list[str]
    value: int | None  # the numeral that a hypothesis equates it with
    carrier: str


class Nonlinear(BaseModel):
    operator: Literal["product", "quotient", "power"]
    left: str
    right: str
    left_is_numeral: bool
    carrier: str


class Outline(BaseModel):
    locals: list[Local]
    target: Statement
    constructors: list[Constructor] = []
    definitions: list[Definition] = []
    calls: list[Call] = []
    unfolds: bool = False  # `simp` can unfold a definition of the project in the target
    laws: list[Law] = []
    predicates: list[str] = []  # the project's inductive ones, as arguments of `grind`
    class_fields: list[str] = []  # through which notation stands for the project's functions
    consequences: list[Consequence] = []
    has_loop: bool = False  # the target calls a `do` block with a loop, and `mvcgen` is imported
    is_data: bool = False  # the target is no proposition
    nonlinear: list[Nonlinear] = []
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
    is_open: bool = False  # its goals share a metavariable


class Premises(BaseModel):
    """The theorems that are selected for a goal (`Premises/Premises.lean`), best first."""

    steps: list[PremiseStep] = []
    related: list[Premise] = []
    complete: bool = True  # false if asking again may give more
