"""Learned corrections to the rules' scores: a linear model over a goal's text and a tactic's words.

The weights only change the order of the tactics that are offered. They hold no tactic and no proof.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, FiniteFloat

from bestfirst.core.contracts.policy import Candidate

PROJECT_FILE = "bestfirst-scores.json"
ANY_RULE = "*"  # its weights tell how promising a goal is
_WORD = re.compile(r"[^\W\d][\w'?!]{2,}|\+\+|::|[=≠≤<>≥↔→∀∃∧∨¬∈∣%/*^+-]")
_LEMMA = re.compile(r"[\[,] ?(?:← )?([^\W\d][\w.'?!]{3,})")
_MOST_WORDS, _MOST_CHARS = 16, 1500
_LEAST, _MOST = -1.5, 1.0  # of a correction
_BEST_SCORE = -0.01


def goal_features(goal: str) -> list[str]:
    """The first symbols of the target, whether there is an induction hypothesis, and its size."""
    context, _, target = goal.partition("\n\n")[0].partition("⊢")
    words = [*dict.fromkeys(_WORD.findall(target[:_MOST_CHARS]))][:_MOST_WORDS]
    flags = {
        "has ih": bool(re.search(r"^\S*ih\S* :", context, re.MULTILINE)),
        "has hidden": "✝" in context,
        "has ∀": "∀" in context,
        "has metavariable": " ?" in target,
        "several goals": "\n\n" in goal,
    }
    sizes = f"target {len(target).bit_length()}", f"context {context.count(chr(10)).bit_length()}"
    return ["", *words, *sizes, *(name for name, holds in flags.items() if holds)]


def lemma_features(tactic: str) -> list[str]:
    """The lemmas that a tactic of one line is given."""
    return [] if "\n" in tactic else [*dict.fromkeys(_LEMMA.findall(tactic))][:_MOST_WORDS]


class Scores(BaseModel, frozen=True):
    format: Literal[1] = 1
    rules: dict[str, dict[str, FiniteFloat]] = {}  # by rule, and by the goal's feature
    lemmas: dict[str, FiniteFloat] = {}

    def applied(self, goal: str, candidates: Sequence[Candidate]) -> list[Candidate]:
        """A candidate of no rule keeps its score."""
        features = goal_features(goal)
        sums = {
            r: _total(self.rules.get(r, {}), features)
            for r in {c.rule or "" for c in candidates} | {ANY_RULE}
        }
        found = []
        for each in candidates:
            if each.rule:
                change = (
                    sums[ANY_RULE]
                    + sums[each.rule]
                    + _total(self.lemmas, lemma_features(each.tactic))
                )
                score = each.score + min(max(change, _LEAST), _MOST)
                each = replace(each, score=min(score, max(each.score, _BEST_SCORE)))
            found.append(each)
        return found


def _total(weights: dict[str, float], features: Iterable[str]) -> float:
    return sum(weights.get(feature, 0) for feature in features)


@lru_cache(8)
def read_scores(text: str) -> Scores:
    return Scores.model_validate_json(text)


def run_file(data_dir: Path, name: str) -> Path:
    """Where a training run keeps the scores that it is trying."""
    return data_dir / "scores" / f"{name}.json"
