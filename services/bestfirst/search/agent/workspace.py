"""A model's working file: its declarations above the user's theorem, and its proof of the hole.

Lean sees each theorem with a `sorry`, and runs its proof on that hole. So an edit costs one proof,
and the model has no way to write to the user's text.
"""

import asyncio
import re
import textwrap
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field, replace
from typing import Any

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import Hole
from bestfirst.core.contracts.probe import Probe
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    OpenHole,
    Outcome,
    RunOptions,
    Source,
    State,
)
from bestfirst.core.lean_style import Style
from bestfirst.core.lean_text.tokens import normalised
from bestfirst.core.runtime.tasks import Tasks
from bestfirst.core.tools import wording
from bestfirst.core.tools.places import Place
from bestfirst.search import efforts
from bestfirst.search.agent.declarations import Added, in_order, used, words_of
from bestfirst.search.agent.insertion import Insertions, first_line
from bestfirst.search.context import HoleContext
from bestfirst.search.repair.script import as_tactics, as_term

MAIN = "the goal"
_TEST_CASES, _TEST_SECONDS = 2000, 0.7
_BARE = re.compile(r"(?:by\s+)?sorry")

# Searches a hole for so many seconds, from a broken proof if there is one.
Solve = Callable[[Source, OpenHole, BrokenProof | None, float], Coroutine[Any, Any, Hole]]


@dataclass(eq=False)
class Part:
    """A declaration of the model's, or the hole itself, and what Lean has made of it."""

    added: Added
    hole: OpenHole | None = None
    probe: Probe | None = None
    fault: str | None = None  # in its statement or its definition, which Lean then does not see
    false: dict[int, str] = field(default_factory=dict)  # counterexamples by gap; -1 for the whole
    is_closed: bool = False
    search: asyncio.Task[Hole] | None = None
    stuck: Hole | None = None  # the search's report, if it has failed
    is_news: bool = True  # the model has not been told of its present state
    told: str | None = None  # the proof whose errors and goals the model has been told
    by_prover: bool = False
    refusal: str | None = None  # why a proof that Lean has run does not count


class Workspace:
    def __init__(
        self, context: HoleContext, root: State, hole: OpenHole, solve: Solve, tasks: Tasks
    ) -> None:
        self._context = context
        self._verifier = context.job.services.verifier
        self._solve = solve
        self._tasks = tasks
        self._hole = hole
        self._user = replace(root.source, urgent=True)
        self.taken = words_of(normalised(root.source.text))
        self.source = self._user  # with the declarations that Lean accepts
        self.parts: list[Part] = []
        self.main = Part(Added(MAIN, "", "", "by\n  sorry"), hole, is_news=False)
        self.search_seconds = context.parameters.step_seconds or 20.0

    @property
    def proof(self) -> str:
        return as_tactics(self.main.added.proof or "")

    @property
    def needed(self) -> list[Part]:
        kept = used([part.added for part in self.parts], self.proof)
        return [part for part in self.parts if part.added in kept]

    @property
    def is_finished(self) -> bool:
        return all(part.is_closed for part in (self.main, *self.needed))

    @property
    def above(self) -> Source:
        """The text before the user's theorem, with the model's declarations."""
        line = self.main.hole.command_line if self.main.hole else None
        lines = normalised(self.source.text).split("\n")[: (line or 1) - 1]
        return replace(self.source, text="\n".join(lines))

    def part(self, name: str | None) -> Part:
        found = [part for part in self.parts if part.added.name == name]
        if name not in (None, "", MAIN, self._hole.name) and not found:
            raise BadRequestError(f"You have added no `{name}`.")
        return found[0] if found else self.main

    def place(self, part: Part) -> Place:
        if not (part.hole and part.hole.goals):
            raise BadRequestError(f"`{part.added.name}` has no goal. {part.fault or ''}")
        goal = min(part.hole.goals)
        return Place(State(self.source, goal), part.hole.goals[goal])

    def put(self, added: Added, instead: Part | None = None) -> None:
        """It replaces the one of its name. Sent again as it is, it gets its errors told again."""
        if added.proof is None and not self._may_define:
            raise BadRequestError(f"`{added.name}` is left out: here only theorems can be added.")
        old = instead or next((part for part in self.parts if part.added.name == added.name), None)
        if old and old.added == added:
            if not old.is_closed:
                old.is_news, old.told = True, None
            return
        self.parts.insert(self.parts.index(old) if old else len(self.parts), Part(added))
        if old:
            self.drop(old)
        order = in_order([part.added for part in self.parts])
        self.parts.sort(key=lambda part: order.index(part.added))

    def drop(self, part: Part) -> None:
        self.parts.remove(part)
        _stop(part)

    def set_proof(self, tactics: str) -> None:
        _stop(self.main)
        block = textwrap.dedent(tactics).strip("\n")
        self.main = Part(
            replace(self.main.added, proof=block if re.match(r"by\s", block) else as_term(block)),
            self.main.hole,
        )

    async def update(self) -> None:
        """Has Lean read what has changed, tests each open goal, and starts the searches."""
        before = self.source.text
        await self._open()
        for part in (*self.parts, self.main):
            if part.fault or part.added.proof is None:
                part.is_closed = not part.fault
            elif part.probe is None or (part.is_closed and self.source.text != before):
                await self._examine(part)
            elif self.source.text != before and not (part.search or part.false):
                await self._examine(part)  # a new lemma may help

    async def settle(self, seconds: float) -> None:
        """Takes up the results of the searches that end within so many seconds."""
        deadline = asyncio.get_running_loop().time() + seconds
        while running := {part.search: part for part in (*self.parts, self.main) if part.search}:
            left = max(deadline - asyncio.get_running_loop().time(), 0)
            done, _ = await asyncio.wait(running, timeout=left, return_when="FIRST_COMPLETED")
            for task in done:
                _take(running[task], task.result(), is_main=running[task] is self.main)
            if not done or self.is_finished:
                return

    def search(self, part: Part, seconds: float) -> None:
        _stop(part)
        place, proof = self.place(part), part.added.proof or ""
        assert part.hole
        hole = part.hole.model_copy(
            update={"goals": {place.state.goal: place.goal}, "selected": True}
        )
        broken = BrokenProof(
            kind="term", line=hole.line, column=0, text=proof, margin=0, error=None
        )
        broken.kind = "equations" if proof.startswith("|") else "term"
        work = self._solve(self.source, hole, None if _BARE.fullmatch(proof) else broken, seconds)
        part.search, part.stuck = self._tasks.start(work), None

    async def laid_out(self, declarations: list[Added]) -> list[str]:
        """In the file's style. One that a line break would spoil stays as Lean has run it."""
        style, line = Style.of(self._user.text), self._hole.command_line or 1
        texts = ["\n".join(style.fit(each.text.split("\n"), 0)) for each in declarations]
        source = replace(Insertions(self._user, [(line, texts)]).source, urgent=False)
        found = (await self._verifier.open(source)).diagnostics
        errors = [each.line for each in found if each.severity == "error"]
        line = first_line(self._user.text, line)
        for at, text in enumerate(texts):
            span = range(line, line := line + text.count("\n") + 2)
            if any(error in span for error in errors):
                texts[at] = declarations[at].text
        return texts

    @property
    def _may_define(self) -> bool:
        return self._context.parameters.lemmas_above

    async def _open(self) -> None:
        """A declaration that Lean rejects is left out, and the rest is read again."""
        parts = [part for part in self.parts if -1 not in part.false]
        faults: dict[Part, str] = {}
        while True:
            texts = [p.added.with_proof(p.added.proof and "sorry") for p in parts]
            insertions = Insertions(self._user, [(self._hole.command_line or 1, texts)])
            opened = await self._verifier.open(insertions.source)
            line, failed = first_line(self._user.text, self._hole.command_line or 1), False
            for part, text in zip(list(parts), texts, strict=True):
                span = range(line, line := line + text.count("\n") + 2)
                errors = [e for e in opened.diagnostics if e.line in span and e.severity == "error"]
                holes = [hole for hole in opened.holes if hole.line in span]
                is_one = sum(command.line in span for command in opened.commands) == 1
                if errors or not is_one or len(holes) != (part.added.proof is not None):
                    said = "\n".join(wording.message(each.message) for each in errors[:2])
                    faults[part], failed = (
                        said or "It must be one declaration, with no `sorry` in its data.",
                        True,
                    )
                    parts.remove(part)
                    break
                part.hole = holes[0] if holes else None
            if not failed:
                break
        for part in self.parts:
            part.is_news |= part.fault != faults.get(part)
            part.fault = faults.get(part)
        wanted = insertions.line(self._hole.line), self._hole.column
        own = next((hole for hole in opened.holes if (hole.line, hole.column) == wanted), None)
        if own is None or [*own.keys.values()] != [*self._hole.keys.values()]:
            self.parts = []
            self.source, self.main.hole = self._user, self._hole
            raise BadRequestError(
                "Your declarations changed the goal's meaning, and were all removed."
            )
        self.source, self.main.hole = insertions.source, own

    async def _examine(self, part: Part) -> None:
        lean, place, proof = self._context.lean, self.place(part), part.added.proof or ""
        probe = await questions.probe(lean, place.state, proof, efforts.WHOLE_PROOF)
        was_closed, part.probe = part.is_closed, probe or Probe(parsed=False, errors=[])
        part.is_closed = bool(
            probe and probe.parsed and not (probe.errors or probe.gaps or probe.term_sorries)
        )
        if part.is_closed and not was_closed:  # a step cannot use an axiom, or its own theorem
            options = RunOptions(effort=efforts.WHOLE_PROOF, errors=True)
            (step,) = await lean.run(place.state, [as_tactics(proof)], options)
            part.is_closed = step.outcome is Outcome.CLOSED
            part.refusal = None if part.is_closed else step.error or "it takes too long"
        part.is_news |= was_closed != part.is_closed
        if part.is_closed:
            return
        gaps = range(len(part.probe.gaps)) if not _BARE.fullmatch(proof) else ()
        states = {-1: place.state} if part is not self.main else {}
        states |= {at: questions.gap_state(place.state, proof, at) for at in gaps}
        for at, state in states.items():
            if found := await questions.counterexample(lean, state, _TEST_CASES, _TEST_SECONDS):
                part.false[at] = found.values
                return
        if part is not self.main or self.parts or not _BARE.fullmatch(proof):
            self.search(part, self.search_seconds)


def _take(part: Part, found: Hole, *, is_main: bool) -> None:
    part.search, part.is_news = None, True
    if found.proof:
        written = found.repair and found.repair.replacement
        part.added = replace(part.added, proof=written or as_term(found.proof))
        part.by_prover, part.probe = True, Probe(parsed=True, errors=[])
        part.is_closed = not part.fault
    elif found.counterexample and not is_main:
        part.false[-1] = found.counterexample
    else:
        part.stuck = found


def _stop(part: Part) -> None:
    if part.search:
        part.search.cancel()
        part.search = None
