"""From a model's raw samples to tactics that are worth running."""

import re
import textwrap
from collections.abc import Iterable

from bestfirst.core.contracts.policy import SEPARATOR, Candidate

_NAME = r"[^\W\d][\w'!?]*"
_TOKEN = re.compile(
    rf"""
    --[^\n]* | /-.*?-/
    | ( "(?:\\.|[^"\\])*" | «[^»]*» | \.?{_NAME}(?:\.{_NAME})* | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
# Control characters, and what is left of a character whose bytes were not all sampled.
_GARBLED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffd]")


def tactic_in(text: str, state: str, prefix: str) -> str | None:
    """The tactic that a continuation of `<state>:::<prefix>` spells, if any."""
    if state and text.lstrip().startswith(state):
        echo = state + SEPARATOR + prefix
        if not text.lstrip().startswith(echo):
            return None
        text = text.lstrip().removeprefix(echo)
    tactic = (prefix + text).rstrip() if prefix else textwrap.dedent(text).strip()
    usable = tactic.startswith(prefix) and _tokens(tactic) and not _GARBLED.search(tactic)
    return tactic if usable else None


def is_banned(tactic: str, bans: Iterable[str]) -> bool:
    """By whole tokens. This only saves Lean's time: soundness rests on the final check."""
    tokens = _tokens(tactic)
    return any(
        tokens[at : at + len(ban)] == ban
        for ban in filter(None, map(_tokens, bans))
        for at in range(len(tokens))
    )


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Best first. A tactic that comes twice keeps its better score."""
    best: dict[str, Candidate] = {}
    for candidate in sorted(candidates, key=lambda candidate: -candidate.score):
        best.setdefault(candidate.tactic, candidate)
    return list(best.values())


def _tokens(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if token]
