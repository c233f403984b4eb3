"""Rules that need a relation's type, a bound or `|x|` also fire on a printed goal."""

import pytest

from bestfirst.core.contracts.outline import KNOWN_TACTICS
from bestfirst.core.lean_text.outline import outline_from_text
from bestfirst.tactic.builtin.policy import offered

FOUR = {"leave_naturals", "elementwise", "absolute_value", "interval_cases"}


@pytest.mark.parametrize(
    ("goal", "rules"),
    [
        ("a b : ℕ\nh : b ≤ a\n⊢ a - b + b = a", {"leave_naturals"}),
        ("s t : Set ℕ\n⊢ s ∩ t ⊆ s", {"elementwise"}),
        ("x : ℝ\n⊢ |x| ≤ 1", {"absolute_value"}),
        ("n : ℕ\nh : n < 4\n⊢ n * n < 10", {"interval_cases"}),
        ("a b : ℕ\n⊢ ↑a - ↑b ≤ ↑a", set()),
        ("s : Set ℕ\n⊢ size s = 1", set()),
        ("a b : Bool\n⊢ (a || b) ≤ true", set()),
    ],
)
def test_mathlib_rules_fire_on_a_printed_goal(goal, rules):
    outline = outline_from_text(goal)
    outline.tactics = list(KNOWN_TACTICS)
    assert {each.rule for each in offered(outline).values()} & FOUR == rules
