"""Finds the goal, the file and the prefix in the prompts that editors write for a model."""

import re
from dataclasses import dataclass

from bestfirst.core.contracts.policy import SEPARATOR
from bestfirst.core.lean_text.tokens import normalised

_REFERENCE_BEGINS = "Context (reference only; do not repeat):\n"
_GOALS_BEGIN = re.compile(r"^Current goals[^\n:]{0,40}:[ \t]*\n?", re.MULTILINE)
_MUST_BEGIN = re.compile(r"^[^\n]{0,80}must begin with: ?([^\n]*)", re.MULTILINE)


@dataclass(frozen=True)
class EditorQuery:
    state: str
    context: str = ""  # the file up to the cursor
    prefix: str = ""
    whole: bool = False  # a whole proof, not one step
    count: int = 8
    prefix_kept: bool = False  # the client puts the prefix before the reply itself


def clean_state(state: str) -> str:
    return normalised(state).strip().removesuffix(SEPARATOR).rstrip()


def read_prompt(prompt: str, *, whole: bool) -> EditorQuery:
    prompt = normalised(prompt)
    state, context = _tagged(prompt, "STATE"), _tagged(prompt, "CTX")
    if state or context:
        tail = re.split(r"\[/(?:STATE|CTX)\]", prompt)[-1]
        _, tag, prefix = tail.rpartition("[TAC]\n")
        whole = whole or "[PROOF]" in tail
        return EditorQuery(
            clean_state(state), context, prefix if tag else "", whole, prefix_kept=True
        )
    if "Tactic state:\n---\n" in prompt:  # after a few examples in the same form
        state, _, rest = prompt.rpartition("Tactic state:\n---\n")[2].partition("\n---\n")
        prefix = rest.partition("---\n")[2]
        return EditorQuery(clean_state(state), prefix=prefix, whole=whole, prefix_kept=True)
    if heading := _GOALS_BEGIN.search(prompt):
        blocks = prompt[heading.end() :].partition("Fill only the tactic hole")[0].split("\n\n")
        state = next((block for block in blocks if "⊢" in block), "")
        state = "\n".join(line for line in state.split("\n") if not line.startswith("```"))
        prefix = _MUST_BEGIN.search(prompt)
        context = _as_file(prompt[: heading.start()])
        return EditorQuery(clean_state(state), context, prefix[1] if prefix else "", whole)
    state, separator, prefix = prompt.rpartition(SEPARATOR)
    if separator:
        return EditorQuery(
            clean_state(state), prefix=prefix.lstrip(), whole=whole, prefix_kept=True
        )
    return EditorQuery(clean_state(prompt), whole=whole)


def _as_file(reference: str) -> str:
    """The text up to the cursor, from LLMLean's reference: either that text, or a summary.

    A summary has the declaration, its proof so far, and other declarations as Lean prints them.
    Of those we keep the definitions, the oldest first. One that does not compile is only missing.
    """
    history = _block(reference, "Recent source/proof history")
    if history is None:
        return reference.partition(_REFERENCE_BEGINS)[2].removesuffix("\n\n")
    declaration = re.sub(r"\A-- Target: .*\n", "", _block(reference, "Current declaration") or "")
    if declaration in history:
        return history
    summaries = (_block(reference, "Available declarations") or "").split("\n\n")
    definitions = [each for each in summaries if each.startswith("def ") and " := " in each]
    return "\n".join([*reversed(definitions), f"{declaration} {history}"])


def _block(reference: str, title: str) -> str | None:
    """The code under a heading that begins with the title."""
    _, found, rest = reference.partition(f"\n\n{title}")
    return rest.partition("```lean\n")[2].partition("\n```")[0] if found else None


def _tagged(prompt: str, tag: str) -> str:
    """Of the last pair, since instructions and examples come first."""
    before, closed, _ = prompt.rpartition(f"\n[/{tag}]")
    return before.rpartition(f"[{tag}]\n")[2] if closed else ""
