"""Shortens what Lean says, for a reader that pays for each token."""

import re
from collections.abc import Collection, Sequence

from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.wire import Diagnostic

_LONGEST_GOAL, _LONGEST_MESSAGE = 1800, 2400
_MOST_MESSAGES = 8
_DUMP = re.compile(r"\n *\[grind\] (?:Goal diagnostics|Issues|Diagnostics).*", re.DOTALL)
_ADVICE = re.compile(
    r"\n+(?:Note: This linter|Hint: Additional diagnostic|Explanation:).*", re.DOTALL
)


def goal(text: str, hidden: Collection[str] = ()) -> str:
    """Its target always stays. A long goal loses its first hypotheses, and says so."""
    context, turnstile, target = text.rpartition("⊢")
    entries = [each for each in re.split(r"\n(?=\S)", context.rstrip()) if each]
    entries = [each for each in entries if each.partition(" :")[0] not in hidden]
    shown = [turnstile + _cut(target, _LONGEST_GOAL)]
    while entries and len("".join(shown)) + len(entries[-1]) < _LONGEST_GOAL:
        shown.insert(0, entries.pop())
    return "\n".join([*([f"… ({len(entries)} more hypotheses)"] if entries else []), *shown])


def message(text: str) -> str:
    """Without `grind`'s tables. The goals in it are shortened one by one."""
    text = _ADVICE.sub("", _DUMP.sub("", text))
    if len(text) <= _LONGEST_MESSAGE:
        return text
    head, _, rest = text.partition("\n")
    parts = [
        goal(part) if "⊢" in part else _cut(part, _LONGEST_GOAL) for part in rest.split("\n\n")
    ]
    shown = parts[:2] + [f"… ({len(parts) - 2} more parts)"] * (len(parts) > 2)
    return "\n".join([_cut(head, _LONGEST_GOAL), *shown])


def diagnostics(found: Sequence[Diagnostic], first_line: int = 1) -> list[str]:
    """Errors come first. Lines count from `first_line`."""
    shown = [each for each in found if "declaration uses" not in each.message]
    shown.sort(key=lambda each: each.severity != "error")
    lines = [
        f"Line {each.line - first_line + 1}: {each.severity}: {message(each.message)}"
        for each in shown[:_MOST_MESSAGES]
    ]
    return lines + [f"And {len(shown) - _MOST_MESSAGES} more messages."] * bool(
        shown[_MOST_MESSAGES:]
    )


def replaced_once(text: str, old: str, new: str) -> str:
    """The edit that both kinds of reader make."""
    if "\r\n" in text:
        old, new = (re.sub(r"\r?\n", "\r\n", each) for each in (old, new))
    if (count := text.count(old) if old else 0) != 1:
        advice = "Give more of the text around it." if count else "Copy it exactly."
        raise BadRequestError(f"`old` occurs {count} times, and must occur once. {advice}")
    return text.replace(old, new)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n…\n{text[-most // 2 :]}"
