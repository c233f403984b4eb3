"""Edits of a step that worked on an older Lean, after what maintainers do when they upgrade."""

import re
from collections.abc import Iterator, Sequence

from bestfirst.core.contracts.probe import Message, Span
from bestfirst.core.lean_text.tokens import CLOSING, tokens_of
from bestfirst.search.repair.script import Script

# A word of a failing step, and what takes its place.
_SUCCESSORS = (
    (r"\busing\b(?!!)", "using!", "simpa"),
    (r"\bconvert\b(?!!)", "convert!", ""),
    (r"\bdecide\b(?! *\+)(?<!\+decide)(?=\s*(?:$|[;)⟩,\n]))", "decide +kernel", ""),
    (r"\b(simp|simp_all)_arith\b", r"\1 +arith +decide", ""),
    (r"\blia\b|\bcutsat\b", "omega", ""),
    (r"\bomega\b", "lia", ""),
    (r"\bomega\b", "grind", ""),
    (r"\bgrind\b(?! *\()", "grind (ematch := 8)", ""),
    (r"\bgrind\b(?! *\()", "grind (splits := 20)", ""),
    (r"\bgrind\b(?! *\()", "grind (gen := 12)", ""),
    (r"\brw\b", "erw", ""),
)
_TAKES_NAMES = re.compile(
    r"\b(?:simp|simpa|simp_all|dsimp|grind)\b(?: +(?:[+-]\w+|\([^()]*\)))*(?: +only)?(\s*\[)?"
)
_MOST_NAMES = 6


def with_successors(script: Script, error: Message) -> Iterator[tuple[str, str]]:
    """Each text comes with the name of its edit."""
    for span in _suspects(script, error)[:1]:
        for pattern, new, needs in _SUCCESSORS:
            old = script.at(span)
            places = list(re.finditer(pattern, old)) if needs in old else []
            later = [found for found in places if span.start + found.end() > error.span.start]
            for found in (later or places)[:1]:
                at = Span(span.start + found.start(), span.start + found.end())
                yield new, script.replaced(at, found.expand(new))
    if error.message.startswith("Function expected"):  # the lemma's arguments have become implicit
        call = script.at(error.span)
        for token in reversed(tokens_of(call)[1:]):
            if not token.depth and token.text not in CLOSING and call[token.start - 1] == " ":
                yield "", script.replaced(error.span, call[: token.start].rstrip())
    if block := script.unfinished_block(error):
        yield "rfl", script.with_last_step(block, "rfl")


def with_names(script: Script, error: Message, names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """With one more name for `simp` or `grind`: a definition that is no longer seen through."""
    for name in names[:_MOST_NAMES]:
        for span in _suspects(script, error):
            calls = list(_TAKES_NAMES.finditer(script.text, *span))
            later = [found for found in calls if found.end() > error.span.start]
            for found in later[:1] or calls[-1:]:
                if not re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])\s*[,\]]", script.at(span)):
                    yield name, _with_name(script, found, name)


def names_in(message: str, goal: str) -> list[str]:
    """The qualified names of functions in a message, which its goal does not bind."""
    bound = set(re.findall(r"[\w']+(?=[^:\n]*:)", goal.partition("⊢")[0]))
    found = re.findall(
        r"(?<![\w.`])(?:[A-Z][\w']*\.)+[a-z][\w'?!]*", message.partition("[grind]")[0]
    )
    return [name for name in dict.fromkeys(found) if name.partition(".")[0] not in bound]


def _suspects(script: Script, error: Message) -> list[Span]:
    """The step that fails, and the one before it."""
    step = script.step_of(error)
    return step.block.steps[max(step.index - 1, 0) : step.index + 1][::-1] if step else []


def _with_name(script: Script, call: re.Match[str], name: str) -> str:
    at = Span(call.end(), call.end())
    if not call[1]:
        return script.replaced(at, f" [{name}]")
    return script.replaced(at, name if script.text.startswith("]", call.end()) else f"{name}, ")
