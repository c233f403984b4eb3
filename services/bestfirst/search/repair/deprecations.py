"""The successors of names that Lean has removed, with their deprecations."""

import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Deprecation:
    old: str
    new: str
    release: str

    @property
    def is_notation(self) -> bool:
        return "[" in self.new


@cache
def _table() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def every() -> list[Deprecation]:
    releases = _table()["names"].items()
    return [
        Deprecation(old, new, release) for release, names in releases for old, new in names.items()
    ]


def recorded(name: str) -> Deprecation | None:
    """A name without its namespace counts if only one deprecation has it."""
    found = [each for each in every() if f".{each.old}".endswith(f".{name}")]
    return found[0] if len(found) == 1 else None


def successors(lemma: str) -> list[str]:
    """Candidates for a lemma that is gone. They may not exist."""
    if (found := recorded(lemma)) and not found.is_notation:
        return [found.new]
    space, dot, last = lemma.rpartition(".")
    words = "_".join(_table()["words"].get(word, word) for word in last.split("_"))
    return [f"{space}{dot}{words}", f"{space}{dot}{words}_iff"] if words != last else []
