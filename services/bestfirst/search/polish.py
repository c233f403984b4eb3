"""Takes out of a found proof what it does not need. Lean confirms every change."""

import asyncio
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from bestfirst.core.contracts.verifier import Outcome, RunOptions, State, Verifier
from bestfirst.search import schedule
from bestfirst.search.graph.proof import Proof

PRUNE_SECONDS = 15
POLISH_SECONDS = 4
_MANY_BULLETS = 4
_OPTIONS = RunOptions(effort=schedule.POLISHING)
_LEMMA_LIST = re.compile(r"(.*\b(?:simp|simp_all|simpa|grind)(?: only)?) \[([^\[\]]*)\](.*)", re.S)


async def closes(verifier: Verifier, state: State, text: str, effort: float = 1) -> bool:
    (step,) = await verifier.run(state, [text], RunOptions(effort=effort))
    return step.outcome is Outcome.CLOSED


class Polisher:
    """Works in place on the best proof so far, so that running out of time loses nothing."""

    def __init__(self, verifier: Verifier, state: State, proof: Proof) -> None:
        self._verifier = verifier
        self._state = state
        self._proof = proof

    async def polish(self) -> Proof:
        with suppress(TimeoutError):
            async with asyncio.timeout(PRUNE_SECONDS):
                await self._drop_plan_steps(self._state, ())
        with suppress(TimeoutError):
            async with asyncio.timeout(POLISH_SECONDS):
                unpruned = self._proof
                await self._drop_steps(self._state, ())
                if self._proof != unpruned:  # a `simp_all` may have done no more than clear a lemma
                    await self._drop_plan_steps(self._state, ())
                await self._drop_lemmas(self._state, ())
                await self._share_closer(self._state, ())
        return self._proof

    async def _drop_plan_steps(self, state: State, place: tuple[int, ...]) -> None:
        """The last first, since a step may be needed only by a later one that is not."""
        if not (proof := _at(self._proof, place)).is_lemma:
            return
        await self._drop_plan_steps(state.after(proof.tactic, 0), (*place, 0))
        rest = _at(self._proof, (*place, 0))
        if await closes(self._verifier, state, rest.text):
            self._proof = _with(self._proof, place, rest)

    async def _drop_steps(self, state: State, place: tuple[int, ...]) -> None:
        if not (proof := _at(self._proof, place)).parts:
            return None
        if proof.parts[-1].goals == proof.goals and not proof.is_lemma:
            rest = proof.parts[-1]
            if await closes(self._verifier, state, rest.text, _OPTIONS.effort):
                self._proof = _with(self._proof, place, rest)
                return await self._drop_steps(state, place)
        (step,) = await self._verifier.run(state, [proof.tactic], RunOptions())
        if len(step.goals) == len(proof.parts):  # a step taken out above can regroup the goals
            for index in range(len(proof.parts)):
                await self._drop_steps(state.after(proof.tactic, index), (*place, index))
        return None

    async def _drop_lemmas(self, state: State, place: tuple[int, ...]) -> None:
        proof = _at(self._proof, place)
        if not any(_LEMMA_LIST.fullmatch(step.tactic) for step in proof.steps()):
            return
        (before,) = await self._verifier.run(state, [proof.tactic], RunOptions())
        if len(before.goals) != len(proof.parts):
            return
        if found := _LEMMA_LIST.fullmatch(proof.tactic):
            head, lemmas, tail = found[1], found[2].split(", "), found[3]
            for lemma in reversed(list(lemmas)):
                kept = [other for other in lemmas if other != lemma]
                tactic = f"{head} [{', '.join(kept)}]{tail}" if kept else head + tail
                (after,) = await self._verifier.run(state, [tactic], _OPTIONS)
                if (after.outcome, after.goals, after.keys) == (
                    before.outcome,
                    before.goals,
                    before.keys,
                ):
                    lemmas, proof = kept, replace(proof, tactic=tactic)
                    self._proof = _with(self._proof, place, proof)
        for index in range(len(proof.parts)):
            await self._drop_lemmas(state.after(proof.tactic, index), (*place, index))

    async def _share_closer(self, state: State, place: tuple[int, ...]) -> None:
        """A long list of bullets becomes one `<;>`, if its commonest tactic closes every goal."""
        proof = _at(self._proof, place)
        states = [state.after(proof.tactic, index) for index in range(len(proof.parts))]
        if not any(len(step.parts) >= _MANY_BULLETS for step in proof.steps()):
            return
        (step,) = await self._verifier.run(state, [proof.tactic], RunOptions())
        if len(step.goals) != len(states):
            return
        if len(proof.parts) >= _MANY_BULLETS:
            common = Counter(proof.parts).most_common(1)[0][0]
            for part, its_state in zip(proof.parts, states, strict=True):
                if part != common and not await closes(self._verifier, its_state, common.text):
                    break
            else:
                self._proof = _with(
                    self._proof, place, replace(proof, parts=(common,) * len(states))
                )
                return
        for index, its_state in enumerate(states):
            await self._share_closer(its_state, (*place, index))


def _at(proof: Proof, place: tuple[int, ...]) -> Proof:
    return _at(proof.parts[place[0]], place[1:]) if place else proof


def _with(proof: Proof, place: tuple[int, ...], new: Proof) -> Proof:
    if not place:
        return new
    parts = list(proof.parts)
    parts[place[0]] = _with(parts[place[0]], place[1:], new)
    return replace(proof, parts=tuple(parts))
