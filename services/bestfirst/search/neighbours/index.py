"""Finds the proved theorems that are most like a goal, by the rare symbols that they share."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from threading import Condition

from cachetools import LRUCache, cached

from bestfirst.core.lean_text.theorems import Theorem, theorems_of
from bestfirst.core.lean_text.tokens import CLOSING, OPENING, normalised, tokens_of

VARIABLE = "_"
_LOOKS_LOCAL = re.compile(r"(?:[^\W\d_]|[a-z]s|ih|h[a-z]{1,2})[\d₀-₉']*")
_GIVES_UP = re.compile(r"\b(?:sorry|admit|stop)\b")
_PUNCTUATION = {*OPENING, *CLOSING, ",", ":", "."}
_KNOWN_CHARS = 8_000_000
_LONGEST_PROOF = 3000  # characters
_SHORTLIST = 80
_SAME_NAME = 0.6  # the share of their words that two names must have in common
# A theorem's likeness to the one that is being proved: its statement, its name and its distance.
_STATEMENT, _NAME, _NEARNESS = 0.6, 0.25, 0.15


def words_of(tokens: Iterable[str]) -> list[str]:
    """Names are cut at their dots, since `xs.length` and `length xs` say the same."""
    return [
        part for token in tokens if token not in _PUNCTUATION for part in token.split(".") if part
    ]


def looks_local(word: str) -> bool:
    return bool(_LOOKS_LOCAL.fullmatch(word))


def name_words(name: str) -> list[str]:
    return name.rpartition(".")[2].split("_")


def _features(words: Sequence[str]) -> frozenset[str]:
    """Its symbols, and each pair of neighbouring words. All variables count as one word."""
    plain = [VARIABLE if looks_local(word) else word for word in words]
    return frozenset([*plain, *map(" ".join, pairwise(plain))]) - {VARIABLE, "_ _"}


def _of_goal(goal: str) -> frozenset[str]:
    return _features(words_of(token.text for token in tokens_of(goal)))


@dataclass(frozen=True, eq=False)
class Entry:
    theorem: Theorem
    words: list[str]
    features: frozenset[str]

    @cached_property
    def is_usable(self) -> bool:
        proof = self.theorem.proof
        return len(proof) <= _LONGEST_PROOF and not _GIVES_UP.search(proof)


@dataclass(frozen=True)
class Indexed:
    entries: list[Entry]
    names: frozenset[str]  # the last part of every name that the text has
    chars: int


@cached(LRUCache(_KNOWN_CHARS, getsizeof=lambda found: found.chars), condition=Condition())
def indexed(text: str) -> Indexed:
    """It is kept by its text, so an edit takes effect at once, and nobody gets another's text."""
    text = normalised(text)
    entries = []
    for theorem in theorems_of(text):
        words = words_of(token.text for token in theorem.statement)
        entries.append(Entry(theorem, words, _features(words)))
    return Indexed(entries, frozenset(re.findall(r"[^\W\d][\w'?!]*", text)), len(text) + 1)


class Index:
    """For one hole. It has only what stands above the hole's command, or is imported."""

    def __init__(self, own: Indexed, line: int, imported: Sequence[Indexed], goal: str) -> None:
        around = [e for e in own.entries if e.theorem.first_line <= line <= e.theorem.last_line]
        above = [entry for entry in reversed(own.entries) if entry.theorem.last_line < line]
        self.target = around[-1] if len(around) == 1 else None
        self._features = self.target.features if self.target else _of_goal(goal)
        self._names = [own.names, *(each.names for each in imported)]
        self._distances = {entry: at for at, entry in enumerate(above)}
        entries = [*above, *(entry for each in imported for entry in each.entries)]
        self._entries = [entry for entry in entries if entry.is_usable]
        counts = Counter(feature for entry in self._entries for feature in entry.features)
        self._rarest = math.log(2 + len(self._entries))
        self._weights = {f: self._rarest - math.log(count) for f, count in counts.items()}
        self._sizes = {entry: self._weigh(entry.features) for entry in self._entries}

    def knows(self, name: str) -> bool:
        return any(name in names for names in self._names)

    def named_like(self, words: set[str], unlike: set[str]) -> str | None:
        """A theorem's name that has nearly these words, and is nearer to them than `unlike` is."""

        def likeness(own: set[str]) -> float:
            return len(own & words) / len(own | words)

        rarest = sorted(
            words, key=lambda word: (len(self._by_word.get(word, ())) or math.inf, word)
        )
        names = [name for word in rarest[:2] for name in self._by_word.get(word, ())]
        best = max(names, key=lambda name: likeness(set(name.split("_"))), default=None)
        is_near = best and likeness(set(best.split("_"))) > max(likeness(unlike), _SAME_NAME)
        return best if is_near else None

    @cached_property
    def _by_word(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for entry in self._entries:
            for word in (words := name_words(entry.theorem.name)):
                found[word].append("_".join(words))
        return found

    @cached_property
    def ranked(self) -> list[tuple[float, Entry]]:
        """By likeness to the hole's theorem, from 0 to 1. The best come first."""
        target, found = self.target, []
        features = self._features
        size, words = self._weigh(features), set(name_words(target.theorem.name) if target else ())
        for entry in self._entries:
            own, distance = (
                set(name_words(entry.theorem.name)),
                self._distances.get(entry, math.inf),
            )
            likeness = _STATEMENT * self._overlap(features, size, entry)
            likeness += _NAME * len(own & words) / len(own | words)
            found.append((likeness + _NEARNESS / (1 + distance / 4), entry))
        return sorted(found, key=lambda each: -each[0])[:_SHORTLIST]

    def near(self, goal: str, count: int) -> list[tuple[float, Entry]]:
        """Likeness to this goal counts as much as likeness to the hole's theorem."""
        features = _of_goal(goal)
        size = self._weigh(features)
        found = [((prior + self._overlap(features, size, e)) / 2, e) for prior, e in self.ranked]
        return sorted(found, key=lambda each: -each[0])[:count]

    def _weigh(self, features: Iterable[str]) -> float:
        return math.fsum(self._weights.get(feature, self._rarest) for feature in features)

    def _overlap(self, features: frozenset[str], size: float, entry: Entry) -> float:
        return 2 * self._weigh(features & entry.features) / (size + self._sizes[entry] or 1)
