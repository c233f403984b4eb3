"""Looks for one step after which the author's steps work again, at a gap that is proved without."""

import asyncio
from contextlib import suppress

from bestfirst.core.contracts.policy import Query
from bestfirst.core.contracts.verifier import Outcome, RunOptions
from bestfirst.search import schedule
from bestfirst.search.answers import Answers
from bestfirst.search.context import Context
from bestfirst.search.graph.nodes import Node
from bestfirst.search.graph.proof import Proof
from bestfirst.search.repair.hints import Hints

_SECONDS = 2


async def bridge(context: Context, node: Node) -> Proof | None:
    """None unless it keeps lines that the node's proof would replace."""
    found, kept = node.proof.text, []
    for text in context.use(Hints).remaining[node]:
        if text in found or "\n" not in text:
            break
        kept.append(text)
    with suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            for with_lemmas in (False, True) if kept else ():
                steps = await _steps(context, node, with_lemmas=with_lemmas)
                pairs = [Proof(step, (Proof(rest),)) for step in steps for rest in kept]
                options = RunOptions(effort=schedule.FIRST_TRY, until_closed=True)
                results = await context.verifier.run(node.state, [p.text for p in pairs], options)
                if results and results[-1].outcome is Outcome.CLOSED:
                    return pairs[len(results) - 1]
    return None


async def _steps(context: Context, node: Node, *, with_lemmas: bool) -> list[str]:
    answers = context.use(Answers)
    query = Query(
        goal=node.goal,
        width=context.parameters.width,
        outline=await answers.outline(node),
        premises=await answers.premises(node) if with_lemmas else None,
    )
    candidates = (await context.policy.propose(query)).candidates
    return [each.tactic for each in candidates if "\n" not in each.tactic and not each.costly]
