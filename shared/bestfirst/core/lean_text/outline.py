"""Guesses a goal's outline from its printed text, where Lean cannot be asked about it.

This is the only place where text and names are read for their meaning. The rules see the result.
"""

import re

from bestfirst.core.contracts.outline import (
    COMMON_TACTICS,
    MATHLIB_TACTICS,
    Constructor,
    ConstructorField,
    Definition,
    Local,
    Operator,
    Outline,
    Statement,
)
from bestfirst.core.lean_text.goals import first_goal

_MOST_HYPOTHESES = 64
_MOST_CHARS = 2000  # of one statement
_WORD = re.compile(r"[^\W\d][\w.'✝]*")
_BAR = re.compile(r" \|+ ")  # of a `match`, a set or `||`, and no absolute value
# Loosest first.
_CONNECTIVES = {
    "↔": "Iff", "→": "→", "∨": "Or", "∧": "And", "=": "Eq", "≠": "Ne", "≤": "LE.le", "<": "LT.lt",
    "≥": "GE.ge", ">": "GT.gt", "∣": "Dvd.dvd", "∈": "Membership.mem", "⊆": "HasSubset.Subset",
}  # fmt: skip
_OPERATORS: dict[str, Operator] = {
    "/": "division",
    "⁻¹": "inverse",
    "<": "less",
    "↑": "cast",
    "∑": "sum",
    "∏": "product",
    " - ": "subtraction",
    "|": "absolute",
}
_RELATIONS = ("Eq", "Ne", "LE.le", "LT.lt", "GE.ge", "GT.gt", "HasSubset.Subset")
_LIMIT = re.compile(r"(\S+) ([<≤]) ([0-9]{1,9})")
_SYMBOLS = {"ℕ": "Nat", "ℤ": "Int", "ℚ": "Rat", "ℝ": "Real", "ℂ": "Complex"}
_KEYWORDS = {"fun", "if", "then", "else", "match", "with", "let", "have", "true", "false", "none"}
_PATTERNS = {"And": "⟨{0}₁, {0}₂⟩", "Exists": "⟨w, {0}⟩", "Or": "{0} | {0}"}
# A field that ends in `*` is recursive.
_SHAPES = {
    "Nat": ("zero", "succ n*"),
    "List": ("nil", "cons head tail*"),
    "Option": ("none", "some val"),
    "Bool": ("false", "true"),
}


def outline_from_text(state: str) -> Outline | None:
    goal = first_goal(state)
    if goal is None:
        return None
    hypotheses = goal.hypotheses[-_MOST_HYPOTHESES:]
    names = {name for name, _ in goal.hypotheses}
    propositions = {name for name, text in goal.hypotheses if text.endswith("Prop")}
    target = _statement(goal.target)
    words = _WORD.findall(target.text)
    in_target = {word.partition(".")[0] for word in words}
    calls = [w for w in words if w.partition(".")[0] not in names | _KEYWORDS and w[0].islower()]
    mathlib = any(symbol in state for symbol in _SYMBOLS)
    outline = Outline(
        locals=[
            _local(name, text, target, name in in_target, propositions)
            for name, text in hypotheses
            if "✝" not in name
        ],
        target=target,
        definitions=[
            Definition(name=name, own=True, recursive=False, in_target=True)
            for name in dict.fromkeys(calls)
            if len(name) > 2 and name != "some"
        ],
        numerals=[int(digits) for digits in re.findall(r"\b[0-9]{1,9}\b", target.text)],
        tactics=[*COMMON_TACTICS, *MATHLIB_TACTICS * mathlib],
    )
    _add_carriers_and_bounds(outline)
    return outline


def _add_carriers_and_bounds(outline: Outline) -> None:
    """A relation's type is known only if it holds nothing but variables of one type."""
    data = {local.name: local for local in outline.locals if local.kind == "data"}
    for found in (outline.target, *(local.type for local in outline.locals)):
        types = {data[w].type.head if w in data else "" for w in _WORD.findall(found.text)}
        if found.head in _RELATIONS and len(types) == 1 and "↑" not in found.text:
            (found.carrier,) = types
    for fact in outline.locals:
        if (limit := _LIMIT.fullmatch(fact.type.text)) and (variable := data.get(limit[1])):
            bound = int(limit[3]) + (limit[2] == "≤")
            variable.bound = bound if variable.bound is None else min(bound, variable.bound)


def _local(
    name: str, text: str, target: Statement, in_target: bool, propositions: set[str]
) -> Local:
    found = _statement(text)
    claims = {*_CONNECTIVES.values(), "Exists", "Not", "False", *propositions} - {"→"}
    is_proof = found.conclusion in claims or name.startswith(("h", "ih"))
    is_type = found.head in ("Type", "Sort")
    return Local(
        name=name,
        type=found,
        kind="proof" if is_proof and name not in propositions else "type" if is_type else "data",
        constructors=[_constructor(*shape.split()) for shape in _SHAPES.get(found.head, ())],
        mentions=_WORD.findall(found.text),
        in_target=in_target,
        pattern=_PATTERNS.get(found.head, "").format(name),
        is_target=found.text == target.text,
        induction_hypothesis=name.startswith("ih") or "_ih" in name,
    )


def _constructor(name: str, *fields: str) -> Constructor:
    made = [ConstructorField(name=f.rstrip("*"), recursive=f.endswith("*")) for f in fields]
    return Constructor(name=name, fields=made)


def _statement(text: str) -> Statement:
    text = " ".join(text[:_MOST_CHARS].split())
    rest, binders = text, []
    while (head := _head(rest)) in ("∀", "→"):
        cut = _top_level(rest).find("," if head == "∀" else "→")
        if cut < 0:
            break
        groups = re.findall(r"[({⦃]([^:(){}]+):", rest[:cut]) or [" ".join(rest.split()[1:2])]
        binders += " ".join(groups).split() if head == "∀" else ["h"]
        rest = rest[cut + 1 :].strip()
    branches = bool(re.search(r"\b(if|match)\b", text))
    left, _, right = _top_level(text).partition(" = ")
    return Statement(
        text=text,
        head=_head(text),
        gives_value=_head(text) == "Eq" and any(_WORD.fullmatch(x) for x in text.split(" = ")),
        binders=binders,
        conclusion=head,
        branches=branches,
        operators=[name for symbol, name in _OPERATORS.items() if symbol in _BAR.sub("", text)],
        subtracts_left=" - " in left,
        subtracts_right=" - " in right,
        disjuncts=_top_level(text).count(" ∨ ") + 1,
        at_successor=bool(binders) and "+ 1)" in text,
    )


def _head(text: str) -> str:
    if text.startswith(("∀", "∃")):
        return "∀" if text[0] == "∀" else "Exists"
    outer = re.split(r"[∀∃]|\bfun\b", _top_level(text))[0]
    for symbol, head in _CONNECTIVES.items():
        if head == "Eq" and text.startswith("¬"):
            return "Not"
        if f" {symbol} " in outer:
            return head
    first = text.partition(" ")[0]
    return _SYMBOLS.get(first, first)


def _top_level(text: str) -> str:
    """The text with all that stands in brackets blanked out."""
    depth, kept = 0, []
    for character in text:
        depth += (character in "([{⟨") - (character in ")]}⟩")
        kept.append("_" if depth else character)
    return "".join(kept)
