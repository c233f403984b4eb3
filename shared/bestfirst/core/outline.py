"""A goal's structure, as the worker reports it (`Bestfirst/Outline.lean`)."""

from typing import Literal

from pydantic import BaseModel

# An outline says which of these the goal's file has imported.
KNOWN_TACTICS = (
    *("ac_rfl", "aesop", "by_cases", "bv_omega", "decide", "exact?", "ext", "field_simp"),
    *("fun_cases", "fun_induction", "funext", "gcongr", "grind", "linarith", "nlinarith"),
    *("norm_cast", "norm_num", "obtain", "omega", "positivity", "push_cast", "rcases", "ring"),
    *("ring_nf", "simp_all", "simpa", "solve_by_elim", "tauto"),
)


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
    blocks_target: int = 0  # calls in the target that cannot unfold until it is a constructor
    blocks_facts: int = 0  # the same, in the hypotheses


class Definition(BaseModel):
    name: str
    own: bool  # declared in the user's file
    recursive: bool
    in_target: bool


class Call(BaseModel):
    text: str
    recursive: bool
    on_variables: bool


class Outline(BaseModel):
    locals: list[Local]
    target: Statement
    constructors: list[Constructor] = []
    definitions: list[Definition] = []
    calls: list[Call] = []
    numerals: list[int] = []
    moduli: list[int] = []
    tactics: list[str] = []
