"""Turns a policy's tactics into suggestions, tried in Lean where the goal can be found again."""

import asyncio
import logging
import random
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError, UnavailableError
from bestfirst.core.contracts.policy import Candidate, Policy, Query
from bestfirst.core.contracts.suggestions import Suggestion, Suggestions
from bestfirst.core.contracts.verifier import Outcome, RunOptions, Source, State, Verifier
from bestfirst.core.lean_text.goals import first_goal
from bestfirst.core.settings import Settings
from bestfirst.tactic.editors.locate import Located, in_context, restated
from bestfirst.tactic.editors.prompts import EditorQuery
from bestfirst.tactic.models.cleaning import ranked

log = logging.getLogger(__name__)
T = TypeVar("T")

# Searches a goal for so many seconds. Gives the text of a proof, or None.
QuickProof = Callable[[State, str, float], Awaitable[str | None]]

_BATCH = 4
_OPTIONS = RunOptions(effort=0.06, split=False)
_MOST_CANDIDATES = 64


class Suggester:
    def __init__(
        self,
        settings: Settings,
        policy: Policy,
        verifier: Verifier | None = None,
        prove: QuickProof | None = None,
    ) -> None:
        self._settings = settings
        self._policy = policy
        self._verifier = verifier if settings.editor_verify else None
        self._prove = prove

    async def suggest(self, asked: EditorQuery, blank: Source) -> Suggestions:
        """`blank` says where, and for whom, Lean is to run."""
        if not asked.context and first_goal(asked.state) is None:
            raise BadRequestError("There is no goal in the request: no line begins with `⊢`.")
        located = await self._locate(asked, blank)
        if located and asked.whole and self._prove:
            seconds = self._settings.editor_proof_seconds
            if proof := await self._prove(located.state, located.goal, seconds):
                found = Suggestion(tactic=proof, logprob=0, outcome="closed")
                return Suggestions(tactics=[found])
        candidates, warning = await self._propose(asked, located)
        found_all = [Suggestion(tactic=c.tactic, logprob=c.score) for c in candidates]
        if located:
            found_all = await self._tried(located, found_all, asked.count)
        return Suggestions(tactics=_varied(found_all)[: asked.count], warning=warning)

    async def _locate(self, asked: EditorQuery, blank: Source) -> Located | None:
        verifier, seconds = self._verifier, self._settings.editor_seconds
        if verifier is None:
            return None
        # What a long file has elaborated by its deadline is kept, so the next request gets further.
        if asked.context and (
            found := await _within(seconds, in_context(verifier, blank, asked.context, asked.state))
        ):
            return found
        return await _within(seconds, restated(verifier, blank, asked.state))

    async def _propose(
        self, asked: EditorQuery, located: Located | None
    ) -> tuple[list[Candidate], str | None]:
        profile, seconds = self._policy.profile, self._settings.editor_seconds
        query = Query(
            goal=asked.state or (located.goal if located else ""),
            width=max(asked.count, profile.width),
            temperature=profile.temperature if profile.samples else 0,
            seed=random.getrandbits(63),
            prefix=asked.prefix,
            urgent=True,
        )
        lemmas: list[Candidate] = []
        if located and self._verifier and profile.reads_outline:
            outline = await _within(seconds, questions.outline(self._verifier, located.state))
            query = replace(query, outline=outline)
            if premises := await _within(
                seconds, questions.premises(self._verifier, located.state)
            ):
                lemmas = (await self._policy.propose(replace(query, premises=premises))).candidates
        proposal = await self._policy.propose(query)
        return ranked([*proposal.candidates, *lemmas])[:_MOST_CANDIDATES], proposal.warning

    async def _tried(
        self, located: Located, suggestions: list[Suggestion], count: int
    ) -> list[Suggestion]:
        """Without those that fail or change nothing. What the deadline cuts off stays untried."""
        kept: list[Suggestion] = []
        untried = _varied(suggestions)
        seen = {located.goal}

        async def run(verifier: Verifier) -> None:
            while untried and sum(found.outcome is not None for found in kept) < 2 * count:
                batch = untried[:_BATCH]
                steps = await verifier.run(located.state, [s.tactic for s in batch], _OPTIONS)
                del untried[:_BATCH]
                for found, step in zip(batch, steps, strict=True):
                    found.tactic = step.tactic
                    if step.outcome is Outcome.CLOSED:
                        found.outcome = "closed"
                    elif step.outcome is Outcome.OPEN and step.goals[0] not in seen:
                        found.outcome = "open"
                        seen.add(step.goals[0])
                    elif step.outcome is not Outcome.TIMEOUT:
                        continue
                    kept.append(found)

        assert self._verifier
        await _within(self._settings.editor_seconds, run(self._verifier))
        return kept + untried


def _varied(suggestions: list[Suggestion]) -> list[Suggestion]:
    """Closing ones, then those that work, then the rest. Within each, first words take turns.

    Some clients filter by prefix themselves, and five kinds of `simp` would leave them nothing.
    """
    seen: Counter[tuple[str | None, str]] = Counter()
    keys: dict[str, tuple[int, int, int]] = {}
    for found in sorted(suggestions, key=lambda found: -found.logprob):
        kind = found.outcome, found.tactic.split()[0]
        keys[found.tactic] = ("closed", "open", None).index(found.outcome), seen[kind], len(keys)
        seen[kind] += 1
    distinct = {found.tactic: found for found in suggestions}
    return sorted(distinct.values(), key=lambda found: keys[found.tactic])


async def _within(seconds: float, work: Awaitable[T]) -> T | None:
    """Without Lean there are still suggestions, and they say that they are untried."""
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await work
    except UnavailableError as error:
        log.warning("Suggestions go untried: %s", error)
    return None
