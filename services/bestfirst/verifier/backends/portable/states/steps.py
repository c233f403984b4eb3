"""Runs tactics by writing them into the language server's document."""

import asyncio
import re
import textwrap
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from bestfirst.core.contracts.verifier import NATIVE, Outcome, Step
from bestfirst.core.lean_text.tokens import tokens_of
from bestfirst.verifier.backends.portable.refusals import why_no_proof
from bestfirst.verifier.backends.portable.server import LanguageServer, Note
from bestfirst.verifier.backends.portable.states.cursor import Cursor, independent_parts

_GIVES_UP = {"sorry", "sorryAx", "admit", "stop", "apply?"}
_IS_NATIVE = {"native_decide", "bv_decide", "bv_check", "native"}
_SUGGESTION = re.compile(r"Try this:\s+(?:\[\w+\] )?(.*?)(?:\n *--.*)?", re.DOTALL)
_OUT_OF_HEARTBEATS = "(deterministic) timeout"
_TOO_SLOW = "The tactic ran out of time (tactic_heartbeats, tactic_seconds)."
_REPLAY_SLACK = 1.5


@dataclass(frozen=True)
class Reached:
    """A state that Lean has elaborated the way to."""

    cursor: Cursor
    goals: list[str]
    errors: Collection[str]  # that the text has without any further tactic
    seconds: float  # that the way took. Where Lean cannot reuse it, each tactic takes that again

    def new_errors(self, notes: list[Note], end: int) -> list[Note]:
        """Those of a tactic that was written here, and ends at `end`."""
        own = range(len(self.cursor.before), end)
        return [
            note
            for note in notes
            if note.severity == "error" and (note.start in own or note.text not in self.errors)
        ]


@dataclass(frozen=True)
class Steps:
    server: LanguageServer
    await_calm: Callable[[], Awaitable[None]]  # until cancelled work has really stopped

    async def reach(self, cursor: Cursor) -> Reached:
        start = time.monotonic()
        notes = await self.server.elaborate(cursor.text)
        seconds = time.monotonic() - start
        errors = {note.text for note in notes if note.severity == "error"}
        return Reached(cursor, await self.server.goals_at(cursor.offset) or [], errors, seconds)

    async def within(self, state: Reached, text: str, seconds: float) -> list[Note] | None:
        """The messages on a text that goes on from the state, or None if it takes too long."""
        try:
            async with asyncio.timeout(seconds + _REPLAY_SLACK * state.seconds):
                return await self.server.elaborate(text)
        except TimeoutError:
            await self.server.elaborate(state.cursor.text)
            await self.await_calm()
            return None

    async def run(
        self, state: Reached, tactic: str, seconds: float, *, split: bool, axioms: Collection[str]
    ) -> Step:
        """Other axioms than the native ones are left for the final check to find."""
        words = {token.text for token in tokens_of(tactic)}
        if words & _IS_NATIVE and NATIVE not in axioms:
            return Step(Outcome.ERROR, tactic, error="the step rests on an axiom", axiom=NATIVE)
        if reason := "the step uses `sorry`" if words & _GIVES_UP else why_no_proof(tactic):
            return Step(Outcome.ERROR, tactic, error=reason)
        # In brackets, an unfinished tactic cannot take the next line for its argument.
        after = state.cursor.then(bracketed(tactic))
        if (notes := await self.within(state, after.text, seconds)) is None:
            return Step(Outcome.TIMEOUT, tactic, error=_TOO_SLOW)
        if errors := state.new_errors(notes, len(after.before)):
            timed_out = any(_OUT_OF_HEARTBEATS in error.text for error in errors)
            return Step(
                Outcome.TIMEOUT if timed_out else Outcome.ERROR, tactic, error=errors[0].text
            )
        if found := _suggested(tactic, state.cursor, after, notes):
            return await self.run(state, found, seconds, split=split, axioms=axioms)
        if (goals := await self.server.goals_at(after.offset)) is None:
            return Step(Outcome.ERROR, tactic, error="Lean shows no goals after the tactic")
        parts = independent_parts(goals) if split or not goals else [goals]
        texts = ["\n\n".join(part) for part in parts]
        return Step(Outcome.OPEN if goals else Outcome.CLOSED, tactic, texts)


def bracketed(tactic: str) -> str:
    return f"(\n{tactic}\n)"


def _suggested(tactic: str, before: Cursor, after: Cursor, notes: list[Note]) -> str | None:
    """The tactic with an `exact?` or its kin replaced by what that has found."""
    first = len(before.then("(").before)
    for note in notes:
        found = _SUGGESTION.fullmatch(note.text)
        word = after.before[note.start : note.stop].split()[:1]
        if found and note.start >= first and word and word[0].endswith("?"):
            term = " ".join(found[1].split())
            whole = after.before[first : note.start] + term + after.before[note.stop :]
            text = textwrap.dedent(whole.rstrip().removesuffix(")")).strip()
            return text if text.count("?") < tactic.count("?") + term.count("?") else None
    return None
