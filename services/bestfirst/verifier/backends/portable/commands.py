"""A command and its declarations, as Lean's parser found them, by their offsets in the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bestfirst.core.lean_text.commands import SYNTAX
from bestfirst.core.lean_text.tokens import Lines, Token, tokens_of
from bestfirst.verifier.backends.portable.reader import Message, Range, Report
from bestfirst.verifier.backends.portable.server import Note

# Kinds of syntax, by the last part of their names. Libraries call their own theorems `lemma`.
_THEOREMS = ("theorem", "lemma", "example")
_TYPES = ("structure", "inductive", "classInductive")
_DECLARATIONS = (*_THEOREMS, *_TYPES, "definition", "abbrev", "instance", "opaque", "axiom")
_VALUES = ("declValSimple", "declValEqns", "whereStructInst")
_SIGNATURES = ("declSig", "optDeclSig")
_SORRIES = ("sorry", "tacticSorry")
KINDS = (
    *(*_DECLARATIONS, *_VALUES, *_SIGNATURES, *_SORRIES, "matchAltsWhereDecls", "decreasingBy"),
    *("tacticAdmit", "tacticStop_", "byTactic", "partial", "unsafe"),
)


class Span(NamedTuple):
    start: int
    stop: int

    def holds(self, offset: int) -> bool:
        return self.start <= offset <= self.stop


class Node(NamedTuple):
    kind: str
    span: Span
    parts: list[Span | None]


class Named(NamedTuple):
    """A constant whose name, or whose keyword, is written in the text."""

    name: str
    offset: int
    statement: list[tuple[str, str]]  # if audited: each binder's name and type, and the conclusion

    @property
    def is_example(self) -> bool:
        return "_example" in self.name.split(".")


@dataclass(frozen=True)
class Declaration:
    kind: str
    span: Span
    name: str | None  # in full. An example has none, nor has one that Lean could not state
    tokens: Sequence[Token]
    signature: Span
    value_start: int  # of the `:=`, `|` or `where` after its statement, or else its end
    proof: Span | None  # its value, without helpers and termination hints
    by_cases: bool
    decreasing: list[tuple[Span, Span]]  # each `decreasing_by`, and its tactics

    @property
    def keyword(self) -> str:
        return "def" if self.kind == "definition" else self.kind

    @property
    def is_theorem(self) -> bool:
        return self.kind in _THEOREMS

    @property
    def is_type(self) -> bool:
        return self.kind in _TYPES


class Command:
    def __init__(self, body: str, lines: Lines, report: Report) -> None:
        self._body, self._lines, self._unbound = body, lines, report.unbound
        self.span = self._span(report.span) or Span(len(body), len(body))
        self.start, self.stop = self.span
        self.nodes = [
            Node(kind, span, [*map(self._span, parts)])
            for kind, whole, parts in report.nodes
            if (span := self._span(whole))
        ]
        self.syntax_errors = [*map(self._note, report.syntax_errors)]
        self.notes = [*map(self._note, report.notes)]
        self.constants, self.rejected = report.constants, report.rejected
        named = {
            (name, offset): Named(name, offset, statement)
            for name, place, statement in report.named
            for offset in [(self._span(place) or self.span).start]
        }
        self.named = sorted(named.values(), key=lambda each: each.offset)

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self._body, self.start, self.stop)

    @property
    def keyword(self) -> str:
        return self.tokens[0].text if self.tokens else ""

    def spans(self, *kinds: str) -> list[Span]:
        return [node.span for node in self.nodes if node.kind in kinds]

    @cached_property
    def declarations(self) -> list[Declaration]:
        """A `mutual` block has several. The attribute `instance` is a node of one token."""
        return [
            self._declaration(node)
            for node in self.nodes
            if node.kind in _DECLARATIONS and len(node.parts) > 2
        ]

    @cached_property
    def sorries(self) -> list[Token]:
        """Those in a notation, or in a command such as `#check`, are no holes."""
        words = {token.text for token in self.tokens[:3]}
        if not self.declarations and (self.keyword.startswith("#") or words & SYNTAX):
            return []
        return [self._token(span) for span in self.spans(*_SORRIES)]

    @cached_property
    def helpers(self) -> list[Named]:
        """Those that a `where` or a `let rec` declares."""
        values = self.spans(*_VALUES)
        return [each for each in self.named if any(span.holds(each.offset) for span in values)]

    @cached_property
    def outer(self) -> list[Named]:
        return [each for each in self.named if each not in self.helpers]

    @property
    def auto_bound(self) -> list[str]:
        """Inside a proof, tactics make variables that have no binder in the text either."""
        values = self.spans(*_VALUES, "byTactic")
        uses = ((name, self._span(place) or self.span) for name, place in self._unbound)
        names = (name for name, use in uses if not any(span.holds(use.start) for span in values))
        return [*dict.fromkeys(names)]

    def _declaration(self, node: Node) -> Declaration:
        own = [each for each in self.nodes if node.span.holds(each.span.start)]
        own = [each for each in own if each.span.stop <= node.span.stop]
        value = next((each for each in own if each.kind in _VALUES), None)
        value_start = value.span.start if value else node.span.stop
        signatures = (each.span for each in own if each.kind in _SIGNATURES)
        names = (n.name for n in self.outer if node.span.holds(n.offset) and not n.is_example)
        proof = None
        if value and value.kind == "declValSimple":
            proof = value.parts[1] if value.parts[1:] else None
            if not proof:  # the parser has read nothing after `:=`, so it is whatever comes next
                start = len(self._body) - len(self._body[value.span.stop :].lstrip())
                proof = Span(start, start)
        elif value and value.kind == "declValEqns":
            proof = next(each.parts[0] for each in own if each.kind == "matchAltsWhereDecls")
        return Declaration(
            kind=node.kind,
            span=node.span,
            name=next(names, None),
            tokens=[token for token in self.tokens if node.span.holds(token.start)],
            signature=min([*signatures, Span(value_start, value_start)]),
            value_start=value_start,
            proof=proof,
            by_cases=bool(value and value.kind == "declValEqns"),
            decreasing=[
                (each.span, tactics)
                for each in own
                if each.kind == "decreasingBy" and each.parts[1:] and (tactics := each.parts[1])
            ],
        )

    def _token(self, span: Span) -> Token:
        column = self._lines.position(span.start)[1]
        starts_line = not self._body[span.start - column : span.start].strip()
        return Token(self._body[span.start : span.stop], *span, column, 0, starts_line)

    def _span(self, places: Range) -> Span | None:
        return Span(*(self._lines.offset(*place) for place in places)) if places else None

    def _note(self, message: Message) -> Note:
        start, stop, severity, text = message
        return Note(self._lines.offset(*start), self._lines.offset(*stop), severity, text)
