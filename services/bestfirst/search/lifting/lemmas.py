"""Finds the lemmas in a proof's text, and what each needs of its context. Lean runs every guess."""

import re
import textwrap
from dataclasses import dataclass

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import Lean, State
from bestfirst.core.lean_text.goals import first_goal
from bestfirst.search import efforts
from bestfirst.search.polish.edits import mentions
from bestfirst.search.polish.polisher import closes
from bestfirst.search.repair.script import as_term

# A `have` with binders or a `∀`, and its block. Any other is a step of the proof, and stays.
_LEMMA = re.compile(
    r"^(?P<margin> *)have (?P<name>[^\W\d][\w']*) (?P<signature>(?:[({\[]|: ∀).*?) := by"
    r"(?P<body> .*|(?:\n(?P=margin) +.*)+)",
    re.MULTILINE,
)
_OPEN, _CLOSE = "([{⟨⦃", ")]}⟩⦄"
_MOST_TRIALS = 5

Hypothesis = tuple[str, str]  # a name and a type


@dataclass(frozen=True)
class InnerLemma:
    name: str
    signature: str
    body: str
    text: str  # as it stands in the proof, with its margin
    needs: list[Hypothesis]  # of its context, in order


async def inner_lemmas(lean: Lean, state: State, proof: str) -> list[InnerLemma]:
    """Those that can stand alone."""
    if not (found := list(_LEMMA.finditer(proof))):
        return []
    sketch = as_term(_LEMMA.sub(r"\g<margin>have \g<name> \g<signature> := by sorry", proof))
    probe = await questions.probe(lean, state, sketch, efforts.WHOLE_PROOF)
    if probe is None or len(probe.gaps) != len(found):
        return []
    lemmas = []
    for at, (match, gap) in enumerate(zip(found, probe.gaps, strict=True)):
        body = textwrap.dedent(match["body"]).strip()
        goal = first_goal(gap.goal)
        context = goal.hypotheses if goal else []
        context = context[: len(context) - _binder_count(match["signature"])]
        own = questions.gap_state(state, sketch, at)
        needs = await _needs(lean, own, context, match["signature"], body)
        if needs is not None and all(map(_can_be_bound, needs)):
            lemmas.append(InnerLemma(match["name"], match["signature"], body, match[0], needs))
    return lemmas


async def _needs(
    lean: Lean, state: State, context: list[Hypothesis], signature: str, body: str
) -> list[Hypothesis] | None:
    async def suffice(kept: list[Hypothesis]) -> bool:
        others = [name for name, _ in reversed(context) if name not in dict(kept)]
        cleared = "".join(f"try clear {name}\n" for name in others if "✝" not in name)
        return await closes(lean, state, cleared + body)

    own = " ".join(_binder_names(signature))
    named = [
        h for h in context if mentions(f"{signature} {body}", h[0]) and not mentions(own, h[0])
    ]
    least = _closure(context, named)
    if await suffice(least):
        return least
    kept = [each for each in context if "✝" not in each[0] or each in least]
    if not await suffice(kept):
        return None
    for each in [each for each in reversed(kept) if each not in least][:_MOST_TRIALS]:
        fewer = [other for other in kept if other != each]
        if _closure(context, fewer) == fewer and await suffice(fewer):
            kept = fewer
    return kept


def _closure(context: list[Hypothesis], kept: list[Hypothesis]) -> list[Hypothesis]:
    """With the variables that their types have, and the instances on those."""
    while True:
        types = " ".join(type_ for _, type_ in kept)
        more = [
            (name, type_)
            for name, type_ in context
            if (name, type_) in kept
            or mentions(types, name)
            or (name.startswith("inst") and any(mentions(type_, other) for other, _ in kept))
        ]
        if more == kept:
            return kept
        kept = more


def _can_be_bound(hypothesis: Hypothesis) -> bool:
    name, type_ = hypothesis
    return ("✝" not in name or name.startswith("inst")) and "✝" not in type_ and ":=" not in type_


def _binder_groups(signature: str) -> list[str]:
    groups, depth, start = [], 0, 0
    for at, character in enumerate(signature):
        if character == ":" and not depth:
            break
        start = at if character in _OPEN and not depth else start
        depth += (character in _OPEN) - (character in _CLOSE)
        if character in _CLOSE and not depth:
            groups.append(signature[start : at + 1])
    return groups


def _binder_names(signature: str) -> list[str]:
    groups = [group for group in _binder_groups(signature) if group[0] != "[" or ":" in group]
    return [name for group in groups for name in group[1:-1].partition(":")[0].split()]


def _binder_count(signature: str) -> int:
    unnamed = sum(group[0] == "[" and ":" not in group for group in _binder_groups(signature))
    return len(_binder_names(signature)) + unnamed
