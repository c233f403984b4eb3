"""Fits a printed state into a prompt. `docs/models.md` states the rule."""

from bestfirst.core.lean_text import goals as printed

_GAP = " ⋯ "


def shorten(state: str, limit: int) -> str:
    """At most `limit` characters, and the state itself if it has no more."""
    if len(state) <= limit:
        return state
    entries = printed.entries(state)
    first_target = next((at for at, e in enumerate(entries) if e.startswith("⊢")), len(entries) - 1)
    hypotheses, target = entries[:first_target], entries[first_target].rstrip()
    size = sum(len(entry) + 1 for entry in hypotheses)
    target = _without_middle(target, max(limit // 2, limit - size))
    dropped = set()
    for at in sorted(range(len(hypotheses)), key=lambda at: -len(hypotheses[at])):
        if size + len(target) <= limit:
            break
        dropped.add(at)
        size -= len(hypotheses[at]) + 1
    return "\n".join([*(e for at, e in enumerate(hypotheses) if at not in dropped), target])


def _without_middle(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    side = (limit - len(_GAP)) // 2
    return text[:side] + _GAP + text[len(text) - side :]
