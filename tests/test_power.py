"""The kinds of step that real projects need, under their authors' names and under others."""

import random
import re

import pytest

from support import cases, lean_complaints, name_of

CASES = cases("power", "programs")
# Lean's own words in the cases. Every other identifier is the file's.
LEANS = """
Array BEq Bool Do Fin Functor Id Int Int8 LawfulFunctor List Nat Option Prop Rat Std String Tactic
Type UInt8 Add Mul all_goals apply attribute by class decreasing_by def deriving do else end example
exact false for fun generalize if import in induction inductive instance invariants irreducible
length let map match mut mutual mvcgen namespace of_wp_run_eq open refine return rfl run set_option
simp size sorry structure sum termination_by then theorem true val warning where with _
"""


def renamed(source, seed):
    """Each name becomes one that looks like a hypothesis, a quotient or the like."""
    chance, names = random.Random(seed), {}

    def rename(found):
        if found[0] in LEANS.split():
            return found[0]
        stem = chance.choice(["h", "ih", "q", "this", "x", "inst", "Eq"])
        return names.setdefault(found[0], f"{stem}_{len(names)}")

    return re.sub(r"(?<![\w'])[^\W\d][\w']*", rename, source)


def verdict(server, environment, source):
    job = server.prove(source, 90)
    if job["status"] == "proved":
        assert lean_complaints(environment, job["result"]) == []
        assert not [warning for warning in job["warnings"] if "of the result" in warning]
    return "refuted" if job["holes"] and job["holes"][-1]["status"] == "refuted" else job["status"]


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_case(server, environment, case):
    assert verdict(server, environment, case["source"]) in case["expect"], case["why"]


@pytest.mark.parametrize("case", CASES[::3], ids=name_of)
def test_other_names_give_the_same_verdict(server, environment, case):
    source = renamed(case["source"], case["name"])
    assert source != case["source"]
    assert verdict(server, environment, source) in case["expect"], source
