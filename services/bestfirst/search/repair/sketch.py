"""Turns a broken script into a sketch, which Lean accepts: it has `sorry`s where it failed."""

import time
from collections.abc import Iterable

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.probe import Message, Probe, Span
from bestfirst.core.contracts.questions import Declaration
from bestfirst.core.runtime.tasks import first_true
from bestfirst.search import efforts
from bestfirst.search.answers import Answers
from bestfirst.search.context import HoleContext
from bestfirst.search.graph.nodes import Node
from bestfirst.search.repair import drift, edits, gaps, insertions, names, syntax
from bestfirst.search.repair.hints import Hints
from bestfirst.search.repair.names import Mention
from bestfirst.search.repair.order import Reorderer
from bestfirst.search.repair.renames import Renamer
from bestfirst.search.repair.script import Script, Step, is_progress
from bestfirst.search.repair.successors import Successors
from bestfirst.search.shares import Allowance

_MOST_CHANGES = 60
_IN_PLACE = 0.7  # of the time for edits, for other names and other orders of arguments
_QUICK_SECONDS = 0.5  # the edits of a proof that runs this fast get less than its limits
_TOO_SLOW = Probe(parsed=False, errors=[Message(span=Span(0, 0), message="It takes too long.")])


def _passes_step(before: Script, after: Script) -> bool:
    """Whether the next error is one that was there already, or follows a step that had failed."""
    error = before.errors[0]
    step = before.step_of(error)
    if step is None or before.unfinished_block(error) or after.unfinished_block(after.errors[0]):
        return False
    return after.unchecked < len(before.text) - step.span.stop


class Sketcher:
    """Works on the scripts for one node."""

    def __init__(self, context: HoleContext, answers: Answers, hints: Hints, node: Node) -> None:
        self._context = context
        self._node = node
        self._answers = answers
        self._hints = hints
        self._scripts: dict[str, Script] = {}
        self._effort = efforts.WHOLE_PROOF
        self.successors = Successors(context, answers, node)
        self._renamer = Renamer(self.run, self._goal_at, self.successors)
        self._reorderer = Reorderer(self.run)
        self.similar: dict[str, list[Declaration]] = {}  # by the unknown names that were met

    async def first(self, text: str) -> Script:
        """A script as its author wrote it."""
        self._effort, start = efforts.WHOLE_PROOF, time.monotonic()
        script = await self.run(text)
        if script.probe.parsed and time.monotonic() - start < _QUICK_SECONDS:
            self._effort = efforts.EDITED_PROOF
        return script

    async def run(self, text: str, effort: float | None = None) -> Script:
        if effort or text not in self._scripts:
            context, state = self._context, self._node.state
            probe = await questions.probe(context.lean, state, text, effort or self._effort)
            context.usage.tactics += 1
            self._scripts[text] = Script(text, probe or _TOO_SLOW)
        return self._scripts[text]

    def gap_nodes(self, script: Script) -> list[tuple[Span, Node]]:
        graph, state = self._context.graph, self._node.state
        return [
            (gap.span, graph.node(gap.goal, questions.gap_state(state, script.text, at), gap.key))
            for at, gap in enumerate(script.probe.gaps)
        ]

    @property
    def was_hurried(self) -> bool:
        """Whether the last sketch had no time for some names or orders of arguments."""
        return self._renamer.was_hurried or self._reorderer.was_hurried

    async def similar_to(self, error: Message) -> list[Declaration]:
        """What to suggest for the error's unknown name. For a lemma's name, only lemmas."""
        if (name := await self.successors.missing_name(error)) is None:
            return []
        found = await self.successors.similar(name)
        proofs = await self.successors.proofs_among([each.name for each in found], self._node)
        self.similar[name] = [
            each
            for each in found
            if each.name in proofs or names.could_name_definition(name, each.name)
        ]
        return self.similar[name]

    async def sketch(self, script: Script, allowance: Allowance) -> Script | None:
        """Cheap edits are tried while the allowance lasts. None if nothing can be kept."""
        seen: set[str] = set()
        self._renamer.was_hurried = self._reorderer.was_hurried = False
        current: Script | None = script
        while current and current.text not in seen and len(seen) < _MOST_CHANGES:
            if current.probe.parsed and not any(self._scripts[t].probe.parsed for t in seen):
                self._hints.add_steps(current)
            seen.add(current.text)
            if not current.probe.parsed:
                current = await self._parsed(current)
            elif spans := current.probe.term_sorries:
                current = await self.run(gaps.term_gap(current, spans[-1]))
            elif not current.errors:
                return current
            else:
                edited = await self._edited(current, allowance) or await self._extended(
                    current, allowance
                )
                current = edited or await self._with_gap(current, current.errors[0])
        return None

    async def widened(self, script: Script, gap: Span, steps_back: int) -> Script | None:
        """The gap takes in the steps before it, or else what is around its block."""
        step = script.step_around(gap)
        if step and step.index:
            earlier = Step(step.block, max(step.index - steps_back, 0))
            return await self._without_steps(script, earlier, step.index)
        inner = step.block.owner if step else gap
        outer = script.step_around(inner)
        if outer and outer.span == inner and script.at(inner).startswith("·") and outer.index:
            return await self.widened(script, inner, 1)  # a bullet's goal comes from before it
        if term := gaps.term_around(script, inner, outer):
            return await self.run(gaps.term_gap(script, term))
        return await self._without_steps(script, outer, outer.index) if outer else None

    async def _parsed(self, script: Script) -> Script | None:
        """The first version that is complete, or else the one that Lean gets furthest in."""
        versions = []
        for text in dict.fromkeys(
            syntax.parsable_versions(script.text, script.errors[0].span.start)
        ):
            version = await self.run(text)
            if version.is_complete:
                return version
            if version.probe.parsed or version.unchecked < script.unchecked:
                versions.append(version)
        return min(
            versions,
            key=lambda v: (not v.probe.parsed, -v.text.count("\n"), len(v.errors)),
            default=None,
        )

    async def _edited(self, script: Script, allowance: Allowance) -> Script | None:
        """The first edit after which the error's block passes, or else the best that is sure."""
        error, best = script.errors[0], None
        step = script.step_of(error)
        block_end = step.block.owner.stop if step else error.span.stop
        if (
            step
            and "goals" in error.message.partition("\n")[0]
            and not script.unfinished_block(error)
        ):
            self._hints.add_remaining(script, step, len(step.block.steps) - 1)
        await self.similar_to(error)
        share = allowance.next(allowance.left * _IN_PLACE)
        if in_place := (
            await self._renamer.renamed(script, share)
            or await self._reorderer.reordered(script, share)
        ):
            return in_place
        remedies = self._context.job.remedies
        found = [*edits.edits_at(script, error, await self._definitions(script, error))]
        for edit in sorted(found, key=lambda edit: (not edit.sure, -remedies[edit.remedy])):
            if not (allowance.left or edit.sure):
                continue
            edited = await self.run(edit.text)
            if not edited.probe.parsed:
                continue
            if edited.unchecked < len(script.text) - block_end:
                remedies.update([edit.remedy] if edit.remedy else [])
                return edited
            if edit.remedy and best is None and _passes_step(script, edited):
                best = edited
            if edit.sure and is_progress(script, edited):
                best = edited if best is None or edited.unchecked < best.unchecked else best
                if not allowance.left:
                    break
        return best

    async def _definitions(self, script: Script, error: Message) -> list[str]:
        """The names that the failing step may lack: those of its goal, and of Lean's message."""
        if not self._context.broken or names.unknown_name(error.message):
            return []
        step, node = script.step_of(error), self._node
        if step:
            marked = await self.run(script.with_step_before(step, "sorry"))
            start = script.start_with_comments(step)
            node = next((gap for span, gap in self.gap_nodes(marked) if span.start == start), node)
        outline = await self._answers.outline(node)
        known = [each.name for each in outline.definitions if not each.loops] if outline else []
        said = drift.names_in(error.message, node.goal)
        shown = [name for name in known if names.last_part(name) in error.message]
        ordered = dict.fromkeys([*shown, *known, *said])
        return sorted(ordered, key=lambda name: -self._context.job.remedies[name])

    async def _goal_at(self, mention: Mention) -> Node:
        """The goal that the name is used on, as far as a `sorry` can show it."""
        script, error = mention.script, mention.error
        if text := gaps.with_rewrite_split(script, error):
            split = await self.run(text)
            if split.probe.parsed and split.errors:
                script, error = split, split.errors[0]
        step, marked = script.step_of(error), []
        if term := gaps.term_around(script, error.span, step):
            marked.append((gaps.term_gap(script, term), term.start))
        if step:
            marked.append((script.replaced(step.span, "sorry"), step.span.start))
        for text, start in marked:
            for span, node in self.gap_nodes(await self.run(text)):
                if span.start >= start:
                    return node
        return self._node

    async def _extended(self, script: Script, allowance: Allowance) -> Script | None:
        """With one step more, at or before the one that fails."""
        error = script.errors[0]
        failing = script.step_of(error)
        if not (failing and allowance.left) or script.unfinished_block(error):
            return None
        places = insertions.places_before(script, failing)
        passing = len(script.text) - max(place.block.owner.stop for place in places)
        found: list[Script] = []

        async def try_at(lane: list[Step]) -> bool:
            for place in lane:
                marked = await self.run(script.with_step_before(place, "sorry"))
                start = script.start_with_comments(place)
                nodes = [node for span, node in self.gap_nodes(marked) if span.start == start]
                if len(nodes) != 1:
                    continue
                is_bullet = script.at(place.span).startswith("·")
                steps = insertions.working_steps(self._context, self._answers, nodes[0])
                async for tactic, closes in steps:
                    step = f"· {tactic}" if closes and is_bullet else tactic
                    extended = await self.run(script.with_step_before(place, step))
                    if extended.probe.parsed and extended.unchecked < passing:
                        found.append(extended)
                        return True
            return False

        async with allowance.limit():
            await first_true(try_at(places[::2]), try_at(places[1::2]))
        return next(iter(found), None)

    async def _with_gap(self, script: Script, error: Message) -> Script | None:
        if block := script.unfinished_block(error):
            return await self.run(gaps.with_goals_closed(script, block, error))
        if (text := gaps.with_rewrite_split(script, error)) and (
            found := await self._first_of(
                [text], len(script.text) - error.span.start + len("rwa [")
            )
        ):
            script, error = found, found.errors[0] if found.errors else error
        step = script.step_of(error)
        if term := gaps.term_around(script, error.span, step):
            opened = await self._first_of(
                [gaps.term_gap(script, term)], len(script.text) - term.stop
            )
            if opened and all(gap.is_proof and "?m" not in gap.goal for gap in opened.probe.gaps):
                return opened
        if step is None:
            return None
        opened = await self._before_bullet(script, step)
        return opened or await self._without_steps(script, step, step.index, error)

    async def _before_bullet(self, script: Script, step: Step) -> Script | None:
        """A new goal may have come before those that the bullets prove."""
        start = script.step_around(step.block.owner)
        if not (start and script.at(start.span).startswith("·")):
            return None
        after = len(script.text) - start.block.owner.stop
        return await self._first_of([script.with_step_before(start, "· sorry")], after)

    async def _without_steps(
        self, script: Script, step: Step, least: int, error: Message | None = None
    ) -> Script:
        """A gap for the steps from this one through `least`, and as many more as then fail."""
        steps = step.block.steps
        for last in range(least, len(steps)):
            opened = await self.run(gaps.step_gap(script, step, last))
            # Goals that are left at the block's end get gaps of their own.
            if opened.probe.parsed and opened.unchecked <= len(script.text) - steps[-1].stop:
                break
        new = [node for span, node in self.gap_nodes(opened) if span.start >= step.span.start]
        self._hints.add_remaining(script, step, last)
        if error and new:
            name = await self.successors.missing_name(error)
            mention = Mention.at(script, error, name) if name else None
            rest = Span(steps[min(step.index + 1, last)].start, steps[last].stop)
            self._hints.add_failed(
                new[0],
                script.tactics(step.span),
                script.tactics(rest) if last > step.index else "",
                mention.written if mention else None,
            )
        return opened

    async def _first_of(self, texts: Iterable[str], unchecked: int) -> Script | None:
        for text in texts:
            if (script := await self.run(text)).probe.parsed and script.unchecked <= unchecked:
                return script
        return None
