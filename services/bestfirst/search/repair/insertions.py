"""Finds the one step that a proof lacks, after which all its own steps work again."""

from collections.abc import AsyncIterator

from bestfirst.core.contracts.policy import Query
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.search import efforts
from bestfirst.search.answers import Answers
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.repair.script import Script, Step

_STEPS_BACK = 3
_MOST_CANDIDATES = 32  # at a place, with lemmas and again without
_BATCH = 8
_SLOW = ("grind", "chain", "witness?", "loop?", "whichever?")  # the search has time for these


def places_before(script: Script, failing: Step) -> list[Step]:
    """The steps before which one may be missing, the likeliest first."""
    block, index = failing.block, failing.index
    places = [Step(block, at) for at in range(index, max(index - _STEPS_BACK - 1, -1), -1)]
    bullet = script.step_around(block.owner)
    if bullet and bullet.span == block.owner and index == 0:
        places.insert(0 if script.at(bullet.span).startswith("·") else 1, bullet)
    return places


async def working_steps(
    context: HoleContext, answers: Answers, node: Node
) -> AsyncIterator[tuple[str, bool]]:
    """The rules' one-line tactics that work on the node, and whether each closes it."""
    if (rules := context.job.sources.rules) is None:
        return
    seen: set[tuple[str, ...]] = {(node.goal,)}
    options = RunOptions(effort=efforts.BRIEF_TRY)
    for with_lemmas in (False, True):
        query = Query(
            goal=node.goal,
            width=rules.profile.width,
            outline=await answers.outline(node),
            premises=await answers.premises(node) if with_lemmas else None,
        )
        offered = (await rules.propose(query)).candidates
        # The author's own bullets or cases follow.
        heads = [each.tactic.partition(" with\n")[0] for each in offered if not each.costly]
        heads = [
            t for t in dict.fromkeys(heads) if "\n" not in t and not any(w in t for w in _SLOW)
        ]
        for start in range(0, min(len(heads), _MOST_CANDIDATES), _BATCH):
            steps = await context.lean.run(node.state, heads[start : start + _BATCH], options)
            context.usage.tactics += len(steps)
            for step in steps:
                if step.outcome in (Outcome.OPEN, Outcome.CLOSED) and tuple(step.goals) not in seen:
                    seen.add(tuple(step.goals))
                    yield step.tactic, step.outcome is Outcome.CLOSED
