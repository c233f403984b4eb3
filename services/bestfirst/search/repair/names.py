"""Reads an unknown name from Lean's error, and writes another name in its place."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from bestfirst.core.contracts.probe import Message, Span
from bestfirst.search.repair.script import Script

_UNKNOWN = re.compile(
    r"[Uu]nknown (?:identifier|constant) [`'](\S+)[`']"  # before 4.23, Lean quotes with `'`
    r"|[Ii]nvalid field.*?does not contain [`'](\S+)[`']"
    r"|[Ii]nvalid dotted identifier.*?`([^`]+)`",
    re.DOTALL,
)
_PROJECTIONS = re.compile(r"(?:\.(?:mp|mpr|symm|trans|left|right|elim|subst|le|ne|ge|\d+))+\Z")
_BEFORE_TERM = re.compile(r"(?::=|=>|[(\[⟨,←]|\b(?:exact|apply|refine|from|using)|\A)\s*\Z")
_BEFORE_FACT = re.compile(r"\bhave\b(?:(?!:=).)*:=\s*@?\Z", re.DOTALL)
_BEFORE_EITHER = re.compile(r"(?::=|\b(?:r?cases|using|match))[\s(@]*\Z")
_ALIKE = 0.7


def unknown_name(message: str) -> str | None:
    found = _UNKNOWN.search(message)
    return next(filter(None, found.groups())) if found else None


def without_projections(name: str) -> str:
    """`foo_iff.mpr` gives `foo_iff`. `Perm.symm` stays, since `Perm` is a namespace."""
    stem = _PROJECTIONS.sub("", name)
    return name if last_part(stem)[:1].isupper() else stem


def last_part(name: str) -> str:
    return name.rpartition(".")[2]


def are_alike(old: str, new: str) -> bool:
    """Whether the spelling alone suggests that one name became the other."""
    old, new = last_part(old), last_part(new)
    return (
        old.startswith(new)
        or new.startswith(old)
        or sorted(old.split("_")) == sorted(new.split("_"))
        or SequenceMatcher(None, _telling(old), _telling(new)).ratio() >= _ALIKE
    )


def _telling(name: str) -> str:
    """Without an ending that any lemma might have."""
    return re.sub(r"_(eq|iff|def)$", "", name)


def could_name_definition(old: str, definition: str) -> bool:
    """A name in snake case is a lemma's, unless the definition's name is in that style too.

    A lemma is often named after its definition, so a part of the old name never counts.
    """
    old, new = last_part(old), last_part(definition)
    if "_" not in old or old.replace("_", "").lower() == new.lower():
        return True
    return "_" in new and f"_{new}_" not in f"_{old}_"


@dataclass(frozen=True)
class Mention:
    """One place where a script has a name."""

    script: Script
    error: Message
    name: str  # as Lean reports it
    whole: Span  # with the namespace or the receiver before it

    @classmethod
    def at(cls, script: Script, error: Message, name: str) -> "Mention | None":
        last = re.escape(last_part(name))
        pattern = re.compile(rf"(?<![\w'.])(?:[\w'.?!]*\.)?{last}(?![\w'?!])|(?<=\W\.){last}\b")
        start = re.search(r"[\w'.?!]*\Z", script.text[: error.span.start])
        found = pattern.search(script.text, start.start() if start else 0)
        if found is None or found.start() > error.span.stop:
            return None
        return cls(script, error, name, Span(*found.span()))

    @property
    def written(self) -> str:
        return self.script.at(self.whole)

    @property
    def is_field(self) -> bool:
        return "nvalid field" in self.error.message or self.written.startswith(".")

    @property
    def argument(self) -> Span | None:
        """The argument of `simp`, `rw` or `grind` that has the name."""
        around = [span for span in self.script.probe.arguments if span.holds(self.whole)]
        return around[-1] if around else None

    @property
    def proof_term(self) -> Span | None:
        """The smallest term around the name, within its step, that must prove a known statement."""
        step = self.script.step_around(self.whole)
        terms = [
            term
            for term in self.script.probe.terms
            if term.holds(self.whole) and (step is None or step.span.holds(term))
        ]
        return min(terms, key=lambda term: term.stop - term.start, default=None)

    def allows_definition(self, definition: str) -> bool:
        """Lean takes a definition after `have` and in `simp [..]`, where a lemma may have stood.

        Elsewhere the types tell the two apart.
        """
        step = self.script.step_around(self.whole)
        before = self.script.text[step.span.start if step else 0 : self.whole.start]
        if _BEFORE_FACT.search(before):
            return False
        lead = self.argument and self.script.text[self.argument.start : self.whole.start]
        is_head = lead is not None and not lead.strip(" ←↓↑-=_(@")
        if is_head or _BEFORE_EITHER.search(before):
            return could_name_definition(self.name, definition)
        return True

    def texts_with(self, other: str) -> Iterator[str]:
        """The script with the other name here, in each way that it may have to be written."""
        script, (space, _, word) = self.script, other.rpartition(".")
        qualifier = self.written.rpartition(".")[0]
        if self.is_field or (qualifier and space in ("", qualifier)):
            start = self.whole.stop - len(last_part(self.name))
            yield script.replaced(Span(start, self.whole.stop), word)
        before, after = script.text[: self.whole.start], script.text[self.whole.stop :]
        if not self.is_field:
            yield script.replaced(self.whole, other)
        elif qualifier and not qualifier.startswith("."):  # the lemma has left its namespace
            bare = _BEFORE_TERM.search(before) and not after.startswith(".")
            call = f"{other} {qualifier}"
            yield script.replaced(self.whole, call if bare else f"({call})")
