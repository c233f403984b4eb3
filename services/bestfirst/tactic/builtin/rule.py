"""What a rule is: a name, when it applies, and the tactics that it offers.

A rule gives no scores. It describes each tactic by features, which `weights.toml` scores.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from bestfirst.tactic.builtin.goal import Goal


class Offer(NamedTuple):
    tactic: str
    features: dict[str, float]


Offers = Iterator[Offer]
Condition = Callable[[Goal], object]


@dataclass(frozen=True)
class Rule:
    name: str
    offers: Callable[[Goal], Iterable[Offer]]
    when: Condition | None
    needs: frozenset[str]  # the tactics that the file must have imported
    costly: bool  # a first try with a small share of the limits would be wasted
    uses_lemmas: bool  # it runs once lemmas have been selected for the goal
    brief: bool = False  # its tactics are quick unless they loop, so their first try is shorter

    def applies(self, goal: Goal) -> bool:
        return self.needs <= goal.tactics and (self.when is None or bool(self.when(goal)))


RULES: list[Rule] = []


def offer(tactic: str, **features: float) -> Offer:
    return Offer(tactic, features)


def rule(
    *needs: str,
    when: Condition | None = None,
    costly: bool = False,
    uses_lemmas: bool = False,
    brief: bool = False,
) -> Callable[[Callable[[Goal], Offers]], None]:
    """Makes a rule of a function, under the function's name."""

    def register(offers: Callable[[Goal], Offers]) -> None:
        name = offers.__name__
        RULES.append(Rule(name, offers, when, frozenset(needs), costly, uses_lemmas, brief))

    return register


def fixed_rule(
    name: str, tactic: str, *needs: str, when: Condition | None = None, costly: bool = False
) -> None:
    """A rule that always offers the same tactic."""
    RULES.append(Rule(name, lambda _: [offer(tactic)], when, frozenset(needs), costly, False))
