"""Makes a `Document` of a text, from its layout and Lean's messages on it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property

from bestfirst.core.contracts.verifier import ProofKind
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text import commands as written
from bestfirst.core.lean_text.commands import Declaration, commands_of, header_lines
from bestfirst.core.lean_text.goals import first_goal
from bestfirst.core.lean_text.tokens import NAME, Lines, Token, normalised, tokens_of
from bestfirst.verifier.document import (
    Command,
    Completion,
    Concealed,
    Document,
    Hole,
    Owner,
    Place,
    ProofText,
    Role,
    Slot,
)
from bestfirst.verifier.portable.cursor import Sorry
from bestfirst.verifier.portable.server import Note

GIVES_UP = ("admit", "stop")
SYNTAX_ERROR = re.compile(r"unexpected |expected |unknown tactic|unterminated |missing end of")
_BINDS = {"∀", "∃", "∑", "∏", "λ", "fun", "let", "have", "intro", "{", "⦃"}
_USES_SORRY = re.compile(r"declaration uses .sorry")


class Text:
    """A file with LF line ends, its header blanked out, and a proof for its last statement."""

    def __init__(self, source: str) -> None:
        text = normalised(source)
        header = header_lines(tokens_of(text))
        end = header[-1][-1].stop if header else 0
        self.body = re.sub(r"[^\n]", " ", text[:end]) + text[end:]
        self.commands = commands_of(self.body)
        self.completion = None
        if self.commands and (ending := _ending(self.commands[-1])):
            stop = self.commands[-1].stop
            line, column = Lines(self.body).position(stop)
            self.completion = Completion(line=line, column=column, text=ending)
            self.body = self.body[:stop] + ending + self.body[stop:]
            self.commands = commands_of(self.body)
        self.lines = Lines(self.body)
        self._starts = [command.start for command in self.commands]

    @cached_property
    def sorries(self) -> list[Token]:
        return [
            token
            for command in self.commands
            if command.declarations or not _is_inert(command.keyword)
            for token in command.tokens
            if token.text == "sorry"
        ]

    def command_at(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def reached_from(self, at: int) -> set[int]:
        """The earlier commands that this one may depend on, going by the names in them."""
        found, words = set(), _words(self.commands[at].tokens)
        for index in reversed(range(at)):
            names = [each.name for each in self.commands[index].declarations if each.name]
            if any(name.rpartition(".")[2] in words for name in names):
                found.add(index)
                words |= _words(self.commands[index].tokens)
        return found

    def document(self, notes: Sequence[Note], sorries: Sequence[Sorry] = ()) -> Document:
        own_notes: list[list[Note]] = [[] for _ in self.commands]
        own_sorries: list[list[Sorry]] = [[] for _ in self.commands]
        for note in notes if self.commands else ():
            # An unfinished command has its syntax error at the start of the next.
            own_notes[self.command_at(note.start - bool(SYNTAX_ERROR.match(note.text)))].append(
                note
            )
        for each in sorries:
            own_sorries[self.command_at(each.token.start)].append(each)
        commands = list(map(self._command, self.commands, own_notes, own_sorries))
        failed = {at for at, command in enumerate(commands) if command.errors}
        for at, command in enumerate(commands):
            command.rests_on_error = bool(
                failed and command.holes and failed & self.reached_from(at)
            )
        return Document(commands=commands, completion=self.completion)

    def _command(
        self, command: written.Command, notes: list[Note], sorries: list[Sorry]
    ) -> Command:
        warnings = [n for n in notes if n.severity == "warning" and _USES_SORRY.match(n.text)]
        notes = [note for note in notes if note not in warnings]
        if command.keyword == "#exit":
            notes = [
                Note(command.start, command.start, "error", "Lean reads nothing after `#exit`")
            ]
        errors = [note for note in notes if note.severity == "error"]
        last_line, last_column = self.lines.position(command.stop)
        giving_up = [token for token in command.tokens if warnings and token.text in GIVES_UP]
        faults = [*(error.start for error in errors), *(token.start for token in giving_up)]
        return Command(
            key="",
            skipped=False,
            first_line=self.lines.position(command.start)[0],
            last_line=last_line,
            last_column=last_column,
            names=[each.name for each in command.declarations if each.name],
            holes=[self._hole(command, each, bool(warnings or errors)) for each in sorries],
            diagnostics=[self._diagnostic(note) for note in notes],
            auto_bound=self._auto_bound(command, sorries),
            rests_on_error=False,
            warns_of_sorry=bool(warnings),
            waits_for_holes=bool(errors)
            and not command.declarations
            and all("sorry" in error.text for error in errors),
            concealed=[Concealed(**vars(self._place(t.start)), text=t.text) for t in giving_up],
            proof=next((self._proof(each) for each in command.declarations), None),
            broken=[p for each in command.declarations for p in self._broken(each, faults)],
            syntax_errors=[],
        )

    def _auto_bound(self, command: written.Command, sorries: list[Sorry]) -> list[str]:
        """The variables of the first goal that the statement has, and nothing seems to bind."""
        goal = next((first_goal(goal) for each in sorries for goal in each.goals), None)
        if goal is None or len(command.declarations) != 1:
            return []
        (declaration,) = command.declarations
        statement = declaration.tokens[declaration.signature_at : declaration.value_at]
        unbound = _words(statement) - self._variables - _bound(statement)
        return [name for name, _ in goal.hypotheses if name in unbound - _bound(declaration.proof)]

    @cached_property
    def _variables(self) -> set[str]:
        return _words(t for c in self.commands if c.keyword == "variable" for t in c.tokens)

    def _place(self, offset: int) -> Place:
        return Place(*self.lines.position(offset))

    def _diagnostic(self, note: Note) -> Diagnostic:
        start, stop = self._place(note.start), self._place(note.stop)
        places = vars(start) | {"end_line": stop.line, "end_column": stop.column}
        return Diagnostic.model_validate(places | {"severity": note.severity, "message": note.text})

    def _text_of(self, kind: ProofKind, tokens: Sequence[Token]) -> ProofText:
        return ProofText(
            kind=kind, start=self._place(tokens[0].start), stop=self._place(tokens[-1].stop)
        )

    def _proof(self, declaration: Declaration) -> ProofText | None:
        if declaration.keyword not in written.THEOREMS or not (proof := declaration.proof):
            return None
        return self._text_of("equations" if proof[0].text == "|" else "term", proof)

    def _broken(self, declaration: Declaration, faults: list[int]) -> Iterable[ProofText]:
        """Lean reports a failure of the kernel or of termination at the name."""
        tokens = declaration.tokens
        hints = [at for at, token in enumerate(tokens[:-1]) if token.text == "decreasing_by"]
        if len(hints) == 1 and any(
            tokens[hints[0]].start <= at <= tokens[-1].stop for at in faults
        ):
            yield self._text_of("termination", tokens[hints[0] + 1 :])
        elif proof := self._proof(declaration):
            statement = range(
                *(tokens[at or 0].start for at in (declaration.signature_at, declaration.value_at))
            )
            own = [at for at in faults if at >= tokens[0].start]
            if own and not any(at in statement for at in own):
                yield proof

    def _hole(self, command: written.Command, found: Sorry, warned: bool) -> Hole:
        start, stop = self._place(found.token.start), self._place(found.token.stop)
        around = [each for each in command.declarations if each.tokens[0].start < found.token.start]
        owner = around[-1] if around else None
        name = (owner.name or owner.keyword) if owner else command.keyword
        before = [token for token in command.tokens if token.start < found.token.start]
        line = self.body[found.token.start - start.column : found.token.start]
        return Hole(
            name=name,
            line=start.line,
            column=start.column,
            end_line=stop.line,
            end_column=stop.column,
            slot=_slot(found, before[-1].text if before else ""),
            role=_role(found, [token.text for token in before], owner),
            anchor=len(line) - len(line.lstrip(" ·")) if line.strip(" ·") else 0,
            goals=list(found.goals),
            keys=[],
            is_tactic=found.is_tactic,
            is_proof=found.is_proof,
            in_proof=False,
            mentions=[],
            kept=warned and (bool(found.goals) or not found.is_tactic),
            owner=Owner(
                name=name, section_size=0, self_contained=False, unstated=[], restatement=None
            ),
            beyond_backend=_why_beyond(found, owner),
        )


def why_unauditable(declaration: Declaration | None) -> str | None:
    """`#print axioms` needs a name, and does not see all that these declare."""
    if declaration is None:
        return "is in no declaration that it knows"
    if declaration.keyword in written.TYPES or declaration.modifiers & {"partial", "unsafe"}:
        return "is in a declaration whose axioms it cannot list"
    return None


def _why_beyond(found: Sorry, owner: Declaration | None) -> str | None:
    if found.goals and not found.is_reachable:
        return "has several goals, which it cannot tell apart"
    if (
        owner
        and owner.keyword not in written.THEOREMS
        and (found.shares_goals or found.has_metavariable)
    ):
        return "is tied to the data of its definition"
    return why_unauditable(owner)


def _slot(found: Sorry, before: str) -> Slot:
    if not found.is_tactic:
        return "body" if before == ":=" else "term"
    if found.shares_goals or before == "<;>":
        return "operand"
    if before in ("by", "·", "=>", "decreasing_by"):
        return "block"
    return "step" if found.token.starts_line or before == ";" else "operand"


def _role(found: Sorry, before: list[str], owner: Declaration | None) -> Role:
    if before[-2:] in (["disch", ":="], ["discharger", ":="]):
        return "discharger"
    if "decreasing_by" in before and "termination_by" not in before:
        return "guessedMeasure"
    in_value = owner and owner.value_at and owner.tokens[owner.value_at].start < found.token.start
    is_field = owner and owner.keyword in written.TYPES
    if before[-2:] == [":=", "by"] and not found.goals and (is_field or not in_value):
        return "defaultTactic"
    return "proof"


def _is_inert(keyword: str) -> bool:
    return keyword in written.SYNTAX or keyword.startswith("#")


def _words(tokens: Iterable[Token]) -> set[str]:
    return {part for token in tokens for part in token.text.split(".")}


def _bound(tokens: Sequence[Token]) -> set[str]:
    """The names after a word that binds, in braces, or before a colon in brackets."""
    found: set[str] = set()
    run: list[str] = []
    before = ""
    for token in tokens:
        if token.text not in _BINDS and NAME.fullmatch(token.text):
            run.append(token.text)
            continue
        if (
            before in _BINDS
            or (token.text == ":" and token.depth)
            or (before, token.depth) == ("(", 0)
        ):
            found.update(run)
        run, before = [], token.text
    return found | (set(run) if before in _BINDS else set())


def _ending(last: written.Command) -> str | None:
    """What a last theorem lacks for its proof to be `sorry`."""
    if last.keyword not in written.THEOREMS or not last.declarations:
        return None
    declaration = last.declarations[-1]
    if declaration.value_at is None:
        return " := by sorry"
    value = [token.text for token in declaration.tokens[declaration.value_at :]]
    return {(":=",): " by sorry", (":=", "by"): " sorry"}.get(tuple(value))
