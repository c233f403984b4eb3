"""The library's lemmas that put a specification in a form that `grind` can use."""

from collections.abc import Iterable

from bestfirst.core.contracts.programs import Program

_BACKWARDS = ("Array.foldl_toList", "Array.forIn_toList", "String.length_toList")
_NORMAL_FORM = (
    # Tests become propositions.
    *("Bool.and_eq_true", "Bool.or_eq_true", "Bool.not_eq_true'", "Bool.not_eq_true"),
    *("decide_eq_true_eq", "decide_eq_false_iff_not", "beq_iff_eq", "bne_iff_ne"),
    *("Bool.if_true_left", "Bool.if_false_right", "List.isPerm_iff", "List.contains_iff_mem"),
    *("List.all_eq_true", "List.any_eq_true", "Array.all_eq_true", "Array.any_eq_true"),
    *("List.mem_range", "Array.mem_toList_iff", "ge_iff_le", "gt_iff_lt"),
    # Two subtractions that are zero become inequalities.
    *("Nat.sub_eq_zero_iff_le", "Int.sub_eq_zero", "Int.ofNat_eq_natCast"),
    # A string is seen through its characters.
    *("String.toList_ofList", "String.toList_map", "String.all_bool_eq", "String.any_bool_eq"),
    *("String.toList_append", "String.toList_push", "List.length_map"),
    # A loop runs along a list.
    *("Id.run_bind", "Id.run_pure", "Id.run_map", "pure_bind", "bind_pure_comp", "map_pure"),
    *("Std.Legacy.Range.forIn_eq_forIn_range'", "Std.Legacy.Range.size"),
    *("Nat.add_sub_cancel", "Nat.div_one", "Nat.sub_zero", "Array.mkEmpty_eq"),
    "Array.set!_eq_setIfInBounds",
    *_BACKWARDS,
)
# What `grind` needs besides, by a word of the goal.
_FOR_GRIND = {
    "take": ("List.take_succ_eq_append_getElem", "List.take_of_length_le"),
    "Pairwise": ("List.pairwise_cons", "List.pairwise_append"),
    ".bind": ("Option.bind_eq_some_iff",),
    "String": ("String.append_assoc", "String.push_eq_append", "String.append_empty"),
}
WANTED = (*_NORMAL_FORM, *(name for names in _FOR_GRIND.values() for name in names))
_INTEGERS = [f"{sign}Int{bits}" for sign in ("U", "") for bits in (8, 16, 32, 64)]
_BIT_OPERATIONS = ("and", "or", "xor", "not", "shiftLeft", "shiftRight", "ofNat")
# Machine integers become bit vectors.
BITS = (
    *(f"{name}.toBitVec_inj" for name in _INTEGERS),
    *(f"{name}.toBitVec_{each}" for name in _INTEGERS for each in _BIT_OPERATIONS),
    *(f"{name}.toBitVec_to{other}" for name in _INTEGERS for other in _INTEGERS),
)
# A loop along `List.range` counts, as one over `[0:n]` does.
COUNTING = "simp? only [List.range_eq_range', List.mem_range'_1, Nat.zero_add] at *"
# These reduce what one turn of a `forIn` leaves.
AFTER_A_TURN = "simp only [pure_bind, Id.run_pure, Id.run_bind]"


def normalising(program: Program) -> str:
    """The tactic that unfolds all but the recursions. Lean lists only the lemmas that it uses."""
    known = [name for name in _NORMAL_FORM if name in program.lemmas]
    lemmas = [f"← {name}" if name in _BACKWARDS else name for name in known]
    return f"simp? only{listing([*program.plain, *program.successors, *lemmas])} at *"


def to_bit_vectors(program: Program) -> str:
    lemmas = [f"← {n}" if n.endswith("_inj") else n for n in BITS if n in program.lemmas]
    return f"simp? only{listing(['Prod.ext_iff', *lemmas])} at *"


def for_grind(program: Program, goal: str) -> list[str]:
    wanted = [name for word, names in _FOR_GRIND.items() if word in goal for name in names]
    return [name for name in wanted if name in program.lemmas]


def listing(names: Iterable[str]) -> str:
    joined = ", ".join(dict.fromkeys(names))
    return f" [{joined}]" if joined else ""
