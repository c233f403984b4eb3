"""One goal for each kind of rule, of which plain automation proves none."""

import re
import tomllib

import pytest

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.outline import KNOWN_TACTICS
from bestfirst.core.contracts.policy import Query
from bestfirst.core.contracts.verifier import RunOptions
from bestfirst.tactic.builtin.policy import WEIGHTS, BuiltinPolicy, offered
from bestfirst.tactic.builtin.rule import RULES
from bestfirst.tactic.builtin.rules import arithmetic
from support import ROOT, context, rooted, search

GOALS = {
    "generalising": "def go : List Nat → Nat → Nat | [], a => a | x :: xs, a => go xs (a + x)\n"
    "example (xs a) : go xs a = a + xs.sum",
    "functional": "def half (n : Nat) : Nat := if n < 2 then 0 else half (n - 2) + 1\n"
    "example (n) : half n = n / 2",
    "predicate": "inductive Ev : Nat → Prop | z : Ev 0 | s : Ev n → Ev (n + 2)\n"
    "example (h : Ev n) : n % 2 = 0",
    "witness": "example : ∃ n : Nat, n * n = 9 ∧ n ≠ 0",
    "enumeration": "example (a b : Nat) (h : a + b = 17) (k : a * b = 60) : a * a + b * b = 169",
    "remainders": "example (n : Int) : (n * n + 1) % 3 ≠ 0",
}


@pytest.mark.parametrize("kind", GOALS)
async def test_proves(verifier, kind):
    graph, root = await rooted(verifier, GOALS[kind])
    assert await search(context(verifier, BuiltinPolicy(), graph, expansions=400), root, 120)


async def test_an_enumeration_is_decided_under_many_hypotheses(verifier):
    facts = "(ha : 1 < a) (hb : 2 < b) (hn : a ≠ b) (h : a * b + a = 24) (k : a * a + b * b = 41)"
    _, root = await rooted(verifier, f"example (a b : Nat) {facts} : a * a * b = 80")
    tactics = offered(await questions.outline(verifier, root.state))
    first = next(tactic for tactic in tactics if tactic.startswith("have key"))
    (step,) = await verifier.run(root.state, [f"{first} <;> try omega"], RunOptions(errors=True))
    assert step.error is None


async def outline(verifier, text):
    _, root = await rooted(verifier, text)
    return await questions.outline(verifier, root.state)


async def test_only_imported_tactics_are_offered(verifier):
    goal = "theorem t (n : Nat) : LE.le n n := sorry"
    core = offered(await outline(verifier, goal))
    early = offered(await outline(verifier, f"prelude\nimport Init.Core\n{goal}"))
    added = offered(
        await outline(verifier, f'macro "linarith" : tactic => `(tactic| omega)\n{goal}')
    )
    assert ("grind" in core, "grind" in early) == (True, False)
    assert ("linarith" in core, "linarith" in added) == (False, True)


async def test_mathlib_tactics_are_offered_where_they_exist(verifier):
    found = await outline(verifier, "example (a b : Rat) (h : 0 < b) : a / b * b = a := sorry")
    found.tactics = list(KNOWN_TACTICS)
    assert {"norm_num", "linarith", "ring1", "field_simp", "aesop\ndone"} <= {*offered(found)}
    assert not {"ring", "abel", "field", "aesop"} & {*offered(found)}  # these can complain


@pytest.mark.parametrize(
    ("statement", "tactic"),
    [
        ("(n : Nat) : Finset.sum (n + 1) = n", "rw [Finset.sum_range_succ]"),
        ("(n : Nat) : 0 ≤ Finset.sum n", "refine Finset.sum_nonneg fun i hi => ?_"),
        ("(s t : Set) : s = t", "ext x\nsimp at *\ntauto"),
        ("(a b : Rat) : a / b ≤ 1", "rw [div_le_iff₀]"),
        ("(a b : Int) (h : a = b) (k : b = 1) : a = 1", "linear_combination h + k"),
        ("(a b : Nat) (h : b ≤ a) : a - b = 1", "zify at *"),
        ("(n : Nat) (h : n < 4) : n * n < 10", "interval_cases n"),
    ],
)
async def test_mathlib_steps_fit_their_goals(verifier, statement, tactic):
    """The constants only have the names of Mathlib's, so the tactics are not run."""
    names = "opaque Finset.sum : Nat → Nat\nopaque Set : Type\n"
    found = await outline(verifier, f"{names}example {statement} := sorry")
    found.tactics = list(KNOWN_TACTICS)
    assert tactic in offered(found)


async def test_an_inaccessible_variable_is_named_before_it_is_used(verifier):
    found = await outline(verifier, "example : ∀ (a b : Bool), (a && b) = a := by intros; sorry")
    assert "rename_i a _\ncases a" in offered(found)


async def test_cheap_steps_come_first(verifier):
    found = await outline(verifier, "example (a b : Nat) : a + b = b + a := sorry")
    proposal = await BuiltinPolicy().propose(Query("", width=64, outline=found))
    order = [candidate.tactic for candidate in proposal.candidates]
    assert order.index("omega") < order.index("grind") < order.index("ac_rfl")


SHAPES = """\
inductive Path | stop | turn (rest : Path)
def within : Path → Path → Bool
  | .stop, _ => true
  | .turn _, .stop => false
  | .turn p, .turn q => within p q
theorem within_stop (p) : within .stop p = true := rfl
"""


async def test_variables_are_split_first_where_a_call_is_half_known(verifier):
    goal = "example (p q r s : Path) : within (.turn p) q = within r s := sorry"
    scores = offered(await outline(verifier, SHAPES + goal))
    splits = sorted(
        (t for t in scores if t.startswith("cases") and "<;>" in t), key=lambda t: scores[t].score
    )
    assert splits[-1] == "cases q <;> simp_all [within]"


async def test_the_library_is_not_searched_for_a_goal_about_the_file_alone(verifier):
    _, root = await rooted(verifier, f"{SHAPES}example (p) : within .stop p = true := sorry")
    found = await questions.premises(verifier, root.state)
    names = {premise.name for premise in (*found.steps, *found.related)}
    assert names == {"within_stop", "Path.turn.inj"}
    assert found.complete


def test_every_rule_has_one_name_and_its_weights():
    assert sorted(rule.name for rule in RULES) == sorted(WEIGHTS)


@pytest.mark.parametrize("name", ["ih", "ih₁", "a_ih", "this"])
async def test_the_name_of_a_hypothesis_changes_no_score(verifier, name):
    text = "example (xs : List Nat) (NAME : xs.sum = 0) : (xs ++ xs).sum = xs.length := by sorry"

    async def scores(name):
        found = offered(await outline(verifier, text.replace("NAME", name)))
        return sorted((each.rule, each.score) for each in found.values())

    assert await scores(name) == await scores("fact")


async def test_the_manuals_rule_works(verifier, monkeypatch):
    manual = (ROOT / "docs/architecture.md").read_text().partition("### Adding a rule")[2]
    code, line = re.search(r"```python\n(.*?)```.*?`(by_sign.*?)`", manual, re.DOTALL).groups()
    monkeypatch.setitem(WEIGHTS, "by_sign", tomllib.loads(line)["by_sign"])
    exec(code, vars(arithmetic).copy())
    try:
        found = offered(await outline(verifier, "example (a b : Int) : a ≤ b := by sorry"))
    finally:
        RULES.pop()
    assert found["by_cases 0 ≤ b <;> omega"].score == pytest.approx(-2.7)
