"""The text of a whole proof together with what Lean has made of it, and ways to change that text.

The text is a term, or a theorem's equations. Blanks before it keep it in the column that it has in
its file.
"""

import re
import textwrap
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from bestfirst.core.contracts.probe import Block, Message, Probe, Span

COMMENT = re.compile(r"--[^\n]*|/-.*?-/", re.DOTALL)
_SEPARATOR = re.compile(r" *; *")
# A pattern stands before its term, and fails if the term does.
_PATTERN = re.compile(r"`rcases` failed|expected type of this term could not be determined")


@dataclass(frozen=True)
class Step:
    block: Block
    index: int

    @property
    def span(self) -> Span:
        return self.block.steps[self.index]


@dataclass(frozen=True)
class Script:
    text: str
    probe: Probe

    @cached_property
    def errors(self) -> list[Message]:
        """In the order in which Lean meets them."""
        return sorted(self.probe.errors, key=self.place_of)

    @property
    def is_complete(self) -> bool:
        return not (self.errors or self.probe.gaps or self.probe.term_sorries)

    @property
    def unchecked(self) -> int:
        """The length of the text from its first error on, or -1. An edit before that keeps it."""
        return len(self.text) - self.place_of(self.errors[0]) if self.errors else -1

    def place_of(self, error: Message) -> int:
        """One that is about a whole step comes after those about its parts, which may cause it."""
        if block := self.unfinished_block(error):
            return block.steps[-1].stop
        step = self.step_of(error)
        parts = [
            other.span.stop
            for other in self.probe.errors
            if other.span.start > error.span.start and step and self.step_of(other) == step
        ]
        is_whole = step and (error.span.start == step.span.start or _PATTERN.search(error.message))
        return max(parts) if is_whole and parts else error.span.start

    def unfinished_block(self, error: Message) -> Block | None:
        """The block that leaves goals, if that is the error."""
        if not error.message.startswith("unsolved goals"):
            return None
        at = Span(error.span.start, error.span.start)
        around = [block for block in self.probe.blocks if block.steps and block.owner.holds(at)]
        block = max(around, key=lambda each: each.owner.start, default=None)
        return None if block is None or any(step.holds(at) for step in block.steps) else block

    def step_around(self, span: Span) -> Step | None:
        steps = [Step(b, at) for b in self.probe.blocks for at in range(len(b.steps))]
        around = [step for step in steps if step.span.holds(span)]
        return min(around, key=lambda step: step.span.stop - step.span.start, default=None)

    def step_of(self, error: Message) -> Step | None:
        if block := self.unfinished_block(error):
            return Step(block, len(block.steps) - 1)
        return self.step_around(Span(error.span.start, error.span.start))

    def at(self, span: Span) -> str:
        return self.text[span.start : span.stop]

    def column(self, place: int) -> int:
        return place - self.text.rfind("\n", 0, place) - 1

    def starts_line(self, place: int) -> bool:
        start = place - self.column(place)
        return start > 0 and not self.text[start:place].strip()

    def tactics(self, span: Span) -> str:
        """These steps as a block of their own."""
        return textwrap.dedent(" " * self.column(span.start) + self.at(span))

    def replaced(self, span: Span, new: str) -> str:
        """Further lines of `new` are indented to where it starts."""
        return replace_block(self.text, span, new, self.column(span.start))

    def with_steps_replaced(self, block: Block, first: int, last: int, new: str) -> str:
        """The comments between those steps stay, before the new ones."""
        span = Span(block.steps[first].start, block.steps[last].stop)
        new = "\n".join([*COMMENT.findall(self.tactics(span)), new])
        return replace_block(self.text, span, new, self.column(block.steps[0].start))

    def start_with_comments(self, step: Step) -> int:
        """Where the comment lines above the step start, or else the step itself."""
        start = step.span.start
        if not self.starts_line(start):
            return start
        above = rf"(?<=\n {{{self.column(start)}}})(?:--[^\n]*\n {{{self.column(start)}}})+\Z"
        found = re.compile(above).search(self.text, 0, start)
        return found.start() if found else start

    def with_step_before(self, step: Step, new: str) -> str:
        start = self.start_with_comments(step)
        column = self.column(step.block.steps[0].start)
        return replace_block(self.text, Span(start, start), f"{new}\n", column)

    def with_last_step(self, block: Block, new: str) -> str:
        """After a `;`, if the block is a case of one line. Else it goes below."""
        whole = Span(block.steps[0].start, block.steps[-1].stop)
        follows = self.text[: whole.start].rstrip(" ").endswith("=>")
        if follows and "\n" not in self.at(whole):
            return self.replaced(Span(whole.stop, whole.stop), f"; {new}")
        return self.with_step_after(block, new)

    def with_step_after(self, block: Block, new: str) -> str:
        """It goes below a comment that ends the last line."""
        stop = block.steps[-1].stop
        if comment := re.compile(r" *--[^\n]*").match(self.text, stop):
            stop = comment.end()
        column = self.column(block.steps[0].start)
        return replace_block(self.text, Span(stop, stop), f"\n{new}", column)

    def without_steps(self, block: Block, first: int, last: int) -> str | None:
        """None if no step would be left."""
        steps = block.steps
        if last - first + 1 == len(steps):
            return None
        if comments := COMMENT.findall(self.tactics(Span(steps[first].start, steps[last].stop))):
            return self.with_steps_replaced(block, first, last, "").replace(
                f"{comments[-1]}\n{' ' * self.column(steps[0].start)}\n", f"{comments[-1]}\n"
            )
        return self.without(Span(steps[first].start, steps[last].stop))

    def without(self, span: Span) -> str:
        """The blanks, line break or `;` on one side go too."""
        before, after = self.text[: span.start], self.text[span.stop :]
        if found := _SEPARATOR.match(after):
            return before + after[found.end() :]
        if before.rstrip().endswith(";"):
            return before.rstrip().removesuffix(";") + after
        if self.starts_line(span.start) and not after.partition("\n")[0].strip():
            return before.rstrip(" ").removesuffix("\n") + after
        return before + after.lstrip()

    def without_argument(self, span: Span) -> str:
        before, after = self.text[: span.start], self.text[span.stop :]
        if before.rstrip().endswith(","):
            return before.rstrip().removesuffix(",") + after
        if after.lstrip().startswith(","):
            return before + after.lstrip().removeprefix(",").lstrip()
        return before.rstrip().removesuffix("[").rstrip(" ") + after.lstrip().removeprefix("]")


Run = Callable[[str], Awaitable[Script]]  # has Lean run a text


def is_progress(before: Script, after: Script) -> bool:
    """The first error is gone, and no new one has taken its place."""
    error = before.errors[0]
    if error.message in {each.message for each in after.errors[:1]}:
        return after.unchecked < before.unchecked - (error.span.stop - error.span.start)
    moved_on = after.unchecked < len(before.text) - error.span.stop
    return moved_on or len(after.errors) < len(before.errors)


def replace_block(text: str, span: Span, new: str, column: int) -> str:
    lines = new.split("\n")
    rest = [" " * column + line if line else "" for line in lines[1:-1]]
    last = [" " * column + line for line in lines[1:][-1:]]
    return text[: span.start] + "\n".join([lines[0], *rest, *last]) + text[span.stop :]


def as_term(tactics: str) -> str:
    return "by\n" + textwrap.indent(tactics, "  ")


def as_tactics(text: str) -> str:
    """The tactic block that a script amounts to."""
    term = text.lstrip()
    if not (found := re.match(r"by(\s+)", term)):
        word = "exact @fun\n  " if term.startswith("|") else "exact "
        first, *rest = term.split("\n")
        return "\n".join([word + first, *(f"  {line}" for line in rest)])
    start = len(text) - len(term) + found.end()
    column = start - text.rfind("\n", 0, start) - 1
    return textwrap.dedent(" " * column + text[start:]).lstrip()
