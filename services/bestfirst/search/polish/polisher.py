"""Takes out of a found proof what it does not need, and tidies it. Lean confirms every change."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Container, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bestfirst.core.contracts.verifier import Lean, Outcome, RunOptions, State, Step
from bestfirst.core.runtime.tasks import each_of
from bestfirst.search import efforts
from bestfirst.search.graph.proof import Proof
from bestfirst.search.polish import edits

PRUNE_SECONDS = 15  # for the steps of a plan
SHORTEN_SECONDS = 6
STYLE_SECONDS = 3
_QUICK_SECONDS = 0.1  # a step this quick gets a first try's limits when it is changed
_LONGEST_SQUEEZED = 160
# These work on whatever `simp` leaves, so a change of the `simp` set does not break them.
_FLEXIBLE = re.compile(r"(simp|grind|omega|decide|rfl|aesop|n?linarith|norm_num|ring|bv_)")
_GENERALIZING = re.compile(r"(.*? )generalizing (.*?)( with\b.*| <;>.*|)", re.S)
_LOCAL_EDITS = (edits.inline_have, edits.one_term, edits.share_closer, edits.lemma_binders)
# These nearly always hold, so they are made everywhere and checked once.
_SAFE_EDITS = (edits.merge_steps, edits.drop_done, edits.drop_names, edits.join_cases)

Place = tuple[int, ...]
Visit = Callable[[State, Place], Awaitable[None]]


async def closes(verifier: Lean, state: State, text: str, effort: float = 1) -> bool:
    (step,) = await verifier.run(state, [text], RunOptions(effort=effort))
    return step.outcome is Outcome.CLOSED


class Polisher:
    """Works in place on the best proof so far, so that running out of time loses nothing."""

    def __init__(
        self, verifier: Lean, state: State, proof: Proof, kept: Container[str] = ()
    ) -> None:
        """The `kept` steps are an author's own, and stay as they are."""
        self._kept = kept
        self._verifier = verifier
        self._state = state
        self._proof = proof
        self._steps: dict[tuple[State, str], Step] = {}

    async def polish(self) -> Proof:
        for seconds, stage in (
            (PRUNE_SECONDS, partial(self._drop_plan_steps, self._state, ())),
            (SHORTEN_SECONDS, self._shorten),
            (STYLE_SECONDS, self._style),
        ):
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await stage()
        return self._proof

    async def _shorten(self) -> None:
        found = self._proof
        await self._walk(before=self._drop_steps)
        if self._proof != found:  # a `simp_all` may have done no more than clear a lemma
            await self._drop_plan_steps(self._state, ())
        await self._walk(before=self._drop_lemmas)
        await self._walk(before=self._drop_variables, after=self._rewrite)

    async def _style(self) -> None:
        tidy = edits.everywhere(self._proof, _SAFE_EDITS)
        if tidy != self._proof and not await self._adopt(self._state, (), [tidy], effort=1):
            await self._walk(after=partial(self._apply, _SAFE_EDITS))

    async def _walk(self, before: Visit | None = None, after: Visit | None = None) -> None:
        """Visit each step, before or after those below it. Cases are visited side by side."""

        async def visit(at: tuple[State, Place]) -> None:
            state, place = at
            own = self._at(place).tactic not in self._kept
            if before and own:
                await before(state, place)
            proof = self._at(place)
            # A step taken out above can regroup the goals.
            if proof.parts and len((await self._run(state, proof)).goals) == len(proof.parts):
                parts = range(len(proof.parts))
                await each_of(
                    visit, [(state.after(proof.tactic, i), (*place, i)) for i in parts], 2
                )
            if after and own:
                await after(state, place)

        await visit((self._state, ()))

    async def _drop_plan_steps(self, state: State, place: Place) -> None:
        """The last first, since a step may be needed only by a later one that is not."""
        if (proof := self._at(place)).is_lemma:
            await self._drop_plan_steps(state.after(proof.tactic, 0), (*place, 0))
            await self._adopt(state, place, [self._at((*place, 0))], effort=1)

    async def _drop_steps(self, state: State, place: Place) -> None:
        while await self._adopt(state, place, edits.drop_step(self._at(place))):
            pass
        proof = self._at(place)
        lines = proof.tactic.split("\n")
        if len(lines) > 1 and all(line.startswith(("have :=", "obtain ")) for line in lines[1:]):

            async def works(kept: list[str]) -> bool:
                shorter = replace(proof, tactic="\n".join(kept))
                return bool(kept) and await self._adopt(state, place, [shorter])

            await _minimise(lines, works)

    async def _drop_lemmas(self, state: State, place: Place) -> None:
        """From each list of the step. The last comes first, so that the others stay in place."""
        for listed in reversed([*edits.LEMMA_LIST.finditer(self._at(place).tactic)]):
            await self._drop_from_list(state, place, listed)

    async def _drop_from_list(self, state: State, place: Place, listed: re.Match[str]) -> None:
        proof = self._at(place)
        head, tail = proof.tactic[: listed.end(1)], proof.tactic[listed.end() :]
        before = await self._run(state, proof)
        quick = (before.seconds or 0) < _QUICK_SECONDS
        options = RunOptions(effort=efforts.FIRST_TRY if quick else efforts.POLISHING)

        async def works(kept: list[str]) -> bool:
            tactic = edits.with_lemmas(head, kept, tail)
            (after,) = await self._verifier.run(state, [tactic], options)
            if (after.outcome, after.goals, after.keys) != (
                before.outcome,
                before.goals,
                before.keys,
            ):
                return False
            self._steps[state, tactic] = after
            self._put(place, replace(proof, tactic=tactic))
            return True

        if before.outcome in (Outcome.OPEN, Outcome.CLOSED):
            await _minimise(edits.lemmas_of(listed), works)

    async def _drop_variables(self, state: State, place: Place) -> None:
        proof = self._at(place)
        if found := _GENERALIZING.fullmatch(proof.tactic):

            async def works(kept: list[str]) -> bool:
                head = f"{found[1]}generalizing {' '.join(kept)}" if kept else found[1].rstrip()
                return await self._adopt(state, place, [replace(proof, tactic=head + found[3])])

            await _minimise(found[2].split(), works)

    async def _rewrite(self, state: State, place: Place) -> None:
        await self._apply(_LOCAL_EDITS, state, place)
        if (proof := self._at(place)).parts:
            goals = list((await self._run(state, proof)).goals)
            await self._adopt(state, place, edits.name_cases(proof, goals))
            await self._squeeze(state, place)

    async def _squeeze(self, state: State, place: Place) -> None:
        """A `simp` whose result the next step relies on lists its lemmas."""
        proof = self._at(place)
        found = re.fullmatch(r"(simp|simp_all)((?! only) .*|)", proof.tactic)
        if found and not all(_FLEXIBLE.match(part.tactic) for part in proof.parts):
            step = await self._run(state, Proof(f"{found[1]}?{found[2]}"))
            tactic = " ".join(step.tactic.split())
            if step.outcome is Outcome.OPEN and len(tactic) <= _LONGEST_SQUEEZED:
                await self._adopt(state, place, [replace(proof, tactic=tactic)])

    async def _apply(self, chosen: Iterable[edits.Edit], state: State, place: Place) -> None:
        for edit in chosen:
            await self._adopt(state, place, edit(self._at(place)))

    async def _adopt(
        self,
        state: State,
        place: Place,
        proofs: Iterable[Proof],
        effort: float = efforts.POLISHING,
    ) -> bool:
        """Put the first of them that Lean accepts in the place."""
        for proof in proofs:
            if await closes(self._verifier, state, proof.text, effort):
                self._put(place, proof)
                return True
        return False

    async def _run(self, state: State, proof: Proof) -> Step:
        if (key := (state, proof.tactic)) not in self._steps:
            (self._steps[key],) = await self._verifier.run(state, [proof.tactic], RunOptions())
        return self._steps[key]

    def _at(self, place: Place) -> Proof:
        proof = self._proof
        for index in place:
            proof = proof.parts[index]
        return proof

    def _put(self, place: Place, new: Proof) -> None:
        while place:
            parent = self._at(place[:-1])
            parts = (*parent.parts[: place[-1]], new, *parent.parts[place[-1] + 1 :])
            place, new = place[:-1], replace(parent, parts=parts)
        self._proof = new


async def _minimise(items: list[str], works: Callable[[list[str]], Awaitable[bool]]) -> None:
    """Leave out runs of items, ever shorter and from the end, until none can go."""
    size, failed = len(items), set()
    while size:
        for stop in range(len(items), 0, -size):
            kept = items[: max(stop - size, 0)] + items[stop:]
            if tuple(kept) not in failed and await works(kept):
                items = kept
            else:
                failed.add(tuple(kept))
        size = max(min(size, len(items)) // 2, 1) if size > 1 and items else 0
