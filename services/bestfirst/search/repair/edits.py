"""Cheap edits at an error of a script. None is trusted: `Mender` has Lean run them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bestfirst.core.contracts.probe import Message, Span
from bestfirst.search.repair import drift
from bestfirst.search.repair.names import Mention, unknown_name
from bestfirst.search.repair.script import Script, replace_block

_DEPRECATED = re.compile(r"`([^`]+)` has been deprecated.*?`([^`]+)`", re.DOTALL)
_DOES_NOTHING = re.compile(r"made no progress|[Nn]o goals|`stop` gives up")
_NO_CASE = re.compile(r"[Aa]lternative [`'](\S+)[`'] has not been provided")
_STEPS_BACK = 2


@dataclass(frozen=True)
class Edit:
    text: str
    # It undoes the error's plain cause, so it is kept even if a later step still fails.
    sure: bool = False
    remedy: str = ""  # the word that it brings in. What mended one place goes first at the next


def edits_at(script: Script, error: Message, definitions: Sequence[str]) -> Iterator[Edit]:
    """The smallest first. One of the `definitions` may have to be unfolded."""
    yield from _undeprecated(script, error)
    yield from _cases(script, error)
    yield from _idle_steps(script, error)
    yield from _arguments(script, error)
    yield from _nearby_steps(script, error)
    if not unknown_name(error.message):
        drifted = (
            *drift.with_successors(script, error),
            *drift.with_names(script, error, definitions),
        )
        yield from (Edit(text, remedy=remedy) for remedy, text in drifted)


def _undeprecated(script: Script, error: Message) -> Iterator[Edit]:
    step = script.step_of(error)
    for warning in [error, *script.probe.warnings]:
        found = _DEPRECATED.search(warning.message)
        if found and (step is None or step.span.holds(warning.span)):
            mention = Mention.at(script, warning, found[1])
            for text in mention.texts_with(found[2]) if mention else ():
                yield Edit(text, sure=warning is error)


def _cases(script: Script, error: Message) -> Iterator[Edit]:
    """Add the case for a new constructor, and rename or drop that of one which is gone."""
    message, at = error.message, Span(error.span.start, error.span.start)
    own = [case for case in script.probe.cases if case.holds(at)][-1:]
    if re.search(r"(Invalid|Unused|Redundant|Duplicate) alternative", message) and own:
        wrong, *expected = re.findall(r"`([^`]+)`", message.partition("\n")[0]) or [""]
        for name in expected:
            yield Edit(_with_tag(script, own[0], wrong, name), True)
        yield Edit(script.without(own[0]), True)
    elif found := _NO_CASE.search(message):
        yield from _with_cases(script, error, [f"| {found[1]} => sorry"])
    elif message.startswith("Missing cases:"):
        patterns = [line for line in message.split("\n\n")[0].split("\n")[1:] if line]
        bare = [line[1:-1] if re.fullmatch(r"\([^(),]*\)", line) else line for line in patterns]
        for proof in ("by sorry", "sorry"):
            yield from _with_cases(script, error, [f"| {each} => {proof}" for each in bare])


def _with_tag(script: Script, case: Span, old: str, new: str) -> str:
    return script.text[: case.start] + script.text[case.start :].replace(old, new, 1)


def _with_cases(script: Script, error: Message, lines: list[str]) -> Iterator[Edit]:
    step = script.step_of(error)
    start = error.span.start
    below = [c for c in script.probe.cases if c.start >= start and (not step or step.span.holds(c))]
    if not below:
        return
    column = script.column(below[0].start)
    last = max(case for case in below if case is below[0] or script.column(case.start) == column)
    stop = script.text.find("\n", last.stop) % (len(script.text) + 1)
    for place in dict.fromkeys([stop, last.stop]):
        new = "\n" + "\n".join(lines)
        yield Edit(replace_block(script.text, Span(place, place), new, column), True)


def _idle_steps(script: Script, error: Message) -> Iterator[Edit]:
    step = script.step_of(error)
    if step is None or not _DOES_NOTHING.search(error.message):
        return
    block, index = step.block, step.index
    if "`stop`" in error.message:
        word = Span(step.span.start, step.span.start + len("stop"))
        yield Edit(script.without(word))
        return
    if found := re.compile(r"\s*<;>\s*\Z").search(script.text, 0, error.span.start):
        yield Edit(script.text[: found.start()] + script.text[error.span.stop :], True)
    last = index if "progress" in error.message else len(block.steps) - 1
    if text := script.without_steps(block, index, last):
        yield Edit(text, True)


def _arguments(script: Script, error: Message) -> Iterator[Edit]:
    """Drop the argument that has the error, or any of a step that fails as a whole."""
    at, step = Span(error.span.start, error.span.start), script.step_of(error)
    if own := [span for span in script.probe.arguments if span.holds(at)]:
        span, whole = own[-1], script.at(step.span) if step else ""
        is_rewrite = whole.startswith(("rw", "erw"))
        yield Edit(script.without_argument(span), not is_rewrite)
        if is_rewrite:
            rule = script.at(span)
            turned = rule.removeprefix("←").lstrip() if rule.startswith("←") else f"← {rule}"
            yield Edit(script.replaced(span, turned))
    if step and (found := re.match(r"(simp|simpa|simp_all) only\b", script.at(step.span))):
        start = step.span.start
        yield Edit(script.replaced(Span(start, start + found.end()), found[1]))
    if step and not own and re.search("recursion|heartbeats|nested error", error.message):
        for span in filter(step.span.holds, script.probe.arguments):
            yield Edit(script.without_argument(span))


def _nearby_steps(script: Script, error: Message) -> Iterator[Edit]:
    """The step that fails, or one just before it, may no longer be needed."""
    if (step := script.step_of(error)) and not script.unfinished_block(error):
        for index in range(step.index, max(step.index - _STEPS_BACK - 1, -1), -1):
            if text := script.without_steps(step.block, index, index):
                yield Edit(text)
