"""Adapts the names in a neighbour's proof to the theorem that is being proved.

The two statements are aligned, and so are the two names. Where one has `min` and the other `max`,
`min_comm` becomes `max_comm`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher

from bestfirst.core.lean_text.tokens import NAME
from bestfirst.search.neighbours.index import VARIABLE, Entry, Index, looks_local, name_words

# What lemma names call an operator.
_SPOKEN = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "%": "mod",
    "^": "pow",
    "∣": "dvd",
    "≤": "le",
    "<": "lt",
    "≥": "ge",
    ">": "gt",
    "∧": "and",
    "∨": "or",
    "∀": "forall",
    "∃": "exists",
    "0": "zero",
    "1": "one",
}
_OPPOSITES = [{"left", "right"}, {"min", "max"}, {"le", "ge"}, {"fst", "snd"}, {"true", "false"}]
_UNITS = {"zero", "one", "nil", "empty", "succ", "true", "false", "neg"}
_LONGEST_STATEMENT = 300  # words. Aligning takes quadratic time


class Renaming:
    def __init__(self, source: Entry, target: Entry | None, index: Index) -> None:
        self._index = index
        self._votes: Counter[tuple[str, str]] = Counter()  # for pairs of variables
        self._words: dict[str, str] = {}
        self._own: dict[str, str] = {}
        self._removed: set[str] = set()  # the words by which the two names differ
        self._added: set[str] = set()
        if target:
            old, new = (name_words(each.theorem.name) for each in (source, target))
            self._own = {"_".join(old): "_".join(new)} if any(old) and any(new) else {}
            self._removed, self._added = set(old) - set(new), set(new) - set(old)
            self._align_names(old, new)
            self._align(source.words[:_LONGEST_STATEMENT], target.words[:_LONGEST_STATEMENT])

    def versions(self, text: str) -> list[str]:
        """The likeliest first. Lean finds out which of the names exist."""
        usual = _one_to_one(pair for pair, _ in self._votes.most_common())
        # In a mirror image, most variables keep their places and a few are exchanged.
        changed = [(old, new) for (old, new), _ in self._votes.most_common() if old != new]
        mirrored = _one_to_one([*changed, *((new, old) for old, new in changed)])
        ways: list[tuple[dict[str, str], Callable[[str], str]]] = [
            (usual, self._known),
            (usual, self._counterpart),
            (usual, self._reworded),
            (usual, str),
            (mirrored, self._mirrored),
        ]
        return list(dict.fromkeys(self._applied(text, *way) for way in ways))

    def _applied(self, text: str, variables: dict[str, str], lemma: Callable[[str], str]) -> str:
        def renamed(found: re.Match[str]) -> str:
            parts = [self._own.get(part) or lemma(part) for part in found[0].split(".")]
            first, is_field = found[0].partition(".")[0], text.endswith(".", 0, found.start())
            return ".".join([parts[0] if is_field else variables.get(first, parts[0]), *parts[1:]])

        return NAME.sub(renamed, text)

    def _reworded(self, name: str) -> str:
        if not self._words:
            return name
        choices = "|".join(map(re.escape, sorted(self._words, key=len, reverse=True)))
        new = re.sub(rf"(?<![^_])(?:{choices})(?='*(?:_|$))", lambda m: self._words[m[0]], name)
        return name if new in self._own.values() else new

    def _known(self, name: str) -> str:
        return new if self._index.knows(new := self._reworded(name)) else name

    def _mirrored(self, name: str) -> str:
        """`add_zero` becomes `zero_add`."""
        words = name.split("_")
        is_dual = len(words) == 2 and _UNITS & set(words) and {"left", "right"} <= {*self._words}
        return "_".join(reversed(words)) if is_dual else self._known(name)

    def _counterpart(self, name: str) -> str:
        """The name that differs from this one most nearly as the two theorems' names do."""
        words = set(name.split("_"))
        if len(words) < 2 or not (words & self._removed or (self._added and not self._removed)):
            return self._known(name)
        found = self._index.named_like((words - self._removed) | self._added, unlike=words)
        return found or self._known(name)

    def _align_names(self, old: Sequence[str], new: Sequence[str]) -> None:
        for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
            if kind == "replace" and b - a == d - c:
                for pair in zip(old[a:b], new[c:d], strict=True):
                    self._learn(*pair)
            elif kind == "replace":
                self._learn("_".join(old[a:b]), "_".join(new[c:d]))

    def _align(self, old: Sequence[str], new: Sequence[str]) -> None:
        left, right = ([VARIABLE if looks_local(w) else w for w in side] for side in (old, new))
        for _, a, b, c, d in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            for before, after in zip(old[a:b], new[c:d], strict=True) if b - a == d - c else ():
                if looks_local(before) and looks_local(after):
                    self._votes[before, after] += 1
                elif before != after and not (looks_local(before) or looks_local(after)):
                    self._learn(_SPOKEN.get(before, before), _SPOKEN.get(after, after))

    def _learn(self, old: str, new: str) -> None:
        if NAME.fullmatch(old) and NAME.fullmatch(new):
            self._words.setdefault(old, new)
            if {old, new} in _OPPOSITES:
                self._words.setdefault(new, old)


def _one_to_one(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    found: dict[str, str] = {}
    for old, new in pairs:
        if old not in found and new not in found.values():
            found[old] = new
    return found
