"""A file as the worker describes it, and what that means for a request."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.contracts.jobs import NO_HOLES
from bestfirst.core.contracts.verifier import OpenCommand, OpenHole, ProofKind
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.verifier.document.auto_bound import AutoBound, number_set_problem, typo_warnings

BOM = "\ufeff"
_USES_SORRY = "declaration uses `sorry`"
_NO_PROOF = "unexpected end of input; expected a proof"
Slot = Literal["block", "step", "operand", "body", "term"]
Role = Literal["proof", "guessedMeasure", "discharger", "defaultTactic"]


class Restatement(BaseModel):
    line: int
    column: int
    text: str


class Owner(BaseModel):
    """The declaration around a hole. `File/Holes.lean` explains the fields of both."""

    name: str
    section_size: int
    self_contained: bool
    unstated: list[str]
    restatement: Restatement | None

    @property
    def is_example(self) -> bool:
        return self.name == "example" or self.name.rpartition(".")[2] == "_example"


class Hole(BaseModel):
    name: str
    line: int
    column: int
    end_line: int
    end_column: int
    slot: Slot
    role: Role
    anchor: int
    goals: list[str]
    keys: list[str]
    is_tactic: bool
    is_proof: bool
    in_proof: bool  # it stands for data that is part of a proof, such as a witness
    mentions: list[int]  # such holes in its goals, by their index in the command
    kept: bool  # the `sorry` is part of something that its command declares
    owner: Owner
    beyond_backend: str | None = None  # why the portable backend cannot take it

    @property
    def unused(self) -> bool:
        """Lean never runs it, or drops it from the proof."""
        return not self.kept and self.role != "defaultTactic"

    @property
    def unsearchable(self) -> str | None:
        place = f"The `sorry` on line {self.line}"
        if self.role == "defaultTactic":
            return (
                f"{place} is a default tactic, which gets a goal only where the default is used. "
                "Write a tactic such as `decide` there, or make it a term: `:= sorry`."
            )
        if self.role == "discharger":
            return (
                f"{place} is a discharger, which accepts any side condition. Put a tactic such as "
                "`omega` there, or state the condition first with `have h : … := sorry`."
            )
        if self.unused:
            how = "drops it from the declaration" if self.goals else "runs it for no declaration"
            return f"{place} is left in place: Lean {how}."
        if not self.goals:
            return f"{place} has no goal of its own. State what it stands for with `have`."
        if not (self.is_proof or self.in_proof):
            return f"{place} stands for data; filling it would choose what the file means."
        if self.beyond_backend:
            return f"{place} is beyond the portable backend: it {self.beyond_backend}."
        return None


class Concealed(BaseModel):
    """A `sorry` that is no hole, since other text stands for it."""

    line: int
    column: int
    text: str

    @property
    def advice(self) -> str:
        word = next(iter(self.text.split()), "")
        if word in ("admit", "stop"):
            what = "it" if word == "admit" else "it, and the steps after it,"
            return (
                f"Line {self.line}: `{word}` gives up the proof, and only `sorry` is a hole. "
                f"Replace {what} by `sorry`, or ask for repair."
            )
        return (
            f"Line {self.line}: `{self.text.partition(chr(10))[0][:60]}` brings in a `sorry` that "
            "is no hole. Write `sorry` itself where a proof is missing, or ask for repair."
        )


@dataclass(frozen=True, order=True)
class Place:
    line: int
    column: int


class ProofText(BaseModel):
    """Where a proof stands. `File/Broken.lean` explains the kinds."""

    kind: ProofKind
    start: Place
    stop: Place


class Command(BaseModel):
    key: str  # a hash of the file up to its end
    skipped: bool  # its proof was left out, so its messages are not known
    first_line: int
    last_line: int
    last_column: int
    names: list[str]
    signatures: dict[str, list[str]] = {}  # the binders of each, which only the worker knows
    holes: list[Hole]
    diagnostics: list[Diagnostic]
    auto_bound: list[str]
    rests_on_error: bool
    warns_of_sorry: bool
    waits_for_holes: bool  # it fails, as `#eval` does, while a definition has a `sorry`
    concealed: list[Concealed]
    proof: ProofText | None  # the whole one, of a theorem or an example
    broken: list[ProofText]
    syntax_errors: list[Place]  # of its first failures

    @property
    def failures(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]

    @property
    def errors(self) -> list[Diagnostic]:
        """The failures that filling the holes cannot mend."""
        return [] if self.waits_for_holes else self.failures

    def selects(self, choice: int | str, hole: Hole) -> bool:
        """A hole's own line picks that hole; any other line of a declaration picks all of its."""
        if isinstance(choice, str):
            return any(f".{name}".endswith(f".{choice}") for name in self.names)
        if any(other.line == choice for other in self.holes):
            return hole.line == choice
        return self.first_line <= choice <= self.last_line


class Completion(BaseModel):
    """The ending that a last statement lacks. It finishes with the `sorry` of the last hole."""

    line: int
    column: int
    text: str


class Document(BaseModel):
    commands: list[Command]
    completion: Completion | None

    @cached_property
    def holes(self) -> list[tuple[int, Hole]]:
        """Each hole, with the index of its command."""
        return [(at, hole) for at, command in enumerate(self.commands) for hole in command.holes]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """A failure that only waits for the holes is no error of the input."""
        return [
            found.model_copy(update={"severity": "info"}) if command.waits_for_holes else found
            for command in self.commands
            for found in command.diagnostics
        ]

    @property
    def excused(self) -> list[Diagnostic]:
        found = [
            Diagnostic(line=c.first_line, column=0, severity="warning", message=_USES_SORRY)
            for c in self.commands
            if c.warns_of_sorry
        ]
        found += [error for c in self.commands if c.waits_for_holes for error in c.failures]
        if ending := self.completion:
            found.append(Diagnostic(line=ending.line, column=ending.column, message=_NO_PROOF))
        return found

    def with_messages_of(self, compiled: "Document") -> "Document":
        """The whole file's account, with this one's holes, whose goals the workers know."""
        if len(compiled.commands) != len(self.commands):
            return compiled
        commands = [
            whole.model_copy(update={"holes": own.holes}) if own.holes else whole
            for own, whole in zip(self.commands, compiled.commands, strict=True)
        ]
        return Document(commands=commands, completion=self.completion)

    def concealed_under(self, command: Command, names: Collection[str]) -> str | None:
        """Advice on an `admit` or its like, in this command or else in these declarations."""
        others = [other for other in self.commands if not set(other.names).isdisjoint(names)]
        return next((found.advice for each in (command, *others) for found in each.concealed), None)

    def open_holes(self, only: Sequence[int | str]) -> list[OpenHole]:
        found: list[OpenHole] = []
        goals = 0
        firsts = {at: index for index, (at, _) in reversed(list(enumerate(self.holes)))}
        for at, hole in self.holes:
            first = self.commands[at].first_line
            is_alone = not at or self.commands[at - 1].last_line < first
            found.append(
                OpenHole(
                    **hole.model_dump(include={"line", "column", "end_line", "end_column"}),
                    name=hole.name,
                    goals=dict(enumerate(hole.goals, goals)),
                    keys=dict(enumerate(hole.keys, goals)),
                    unused=hole.unused,
                    guessed_measure=hole.role == "guessedMeasure",
                    selected=not only or any(self.commands[at].selects(c, hole) for c in only),
                    unsearchable=hole.unsearchable,
                    is_data=hole.in_proof,
                    is_tactic=hole.is_tactic,
                    needs=[firsts[at] + index for index in hole.mentions],
                    command_line=first if is_alone else None,
                )
            )
            goals += len(hole.goals)
        if (ending := self.completion) and found:  # the user's text has nothing there
            found[-1].line = found[-1].end_line = ending.line
            found[-1].column = found[-1].end_column = ending.column
        return found

    def open_commands(self) -> list[OpenCommand]:
        stops = accumulate(len(command.diagnostics) for command in self.commands)
        return [
            OpenCommand(
                line=each.first_line,
                end_line=each.last_line,
                end_column=each.last_column,
                names=each.names,
                proof=astuple(each.proof.start) if each.proof else None,
                diagnostics=list(range(stop - len(each.diagnostics), stop)),
                parses=not each.syntax_errors,
                rests_on_error=each.rests_on_error,
            )
            for each, stop in zip(self.commands, stops, strict=True)
        ]

    def misreading(self, only: Sequence[int | str]) -> str | None:
        """Why Lean has not read the statements as their author meant them."""
        lines = [command.last_line for command in self._chosen(only)] if only else None
        above = [each for each in self.auto_bound if not lines or each.line <= max(lines)]
        return number_set_problem(above)

    def problem(self, only: Sequence[int | str]) -> str | None:
        """Why there is nothing to search."""
        if problem := self.misreading(only):
            return problem
        for command in self._chosen(only) if only else self.commands:
            if command.errors:
                return f"Lean rejects the input: {command.errors[0].summary}"
            if only and command.rests_on_error:
                return f"Line {command.first_line} depends on a declaration that Lean rejects."
        for choice in only:
            if not any(self._chosen([choice])):
                what = f"on line {choice}" if isinstance(choice, int) else f"named `{choice}`"
                return " ".join([f"No declaration {what} has a `sorry`.", *self._advice[:1]])
        if self.holes:
            return None
        unexplained = [
            f"Line {command.first_line}: the declaration uses a `sorry` that is no hole. "
            "Write `sorry` itself where a proof is missing."
            for command in self.commands
            if command.warns_of_sorry
        ]
        return [*self._advice, *unexplained, NO_HOLES][0]

    def warnings(self, only: Sequence[int | str]) -> list[str]:
        return typo_warnings(_auto_bound(self._chosen(only))) + ([] if only else self._advice)

    @property
    def auto_bound(self) -> list[AutoBound]:
        return _auto_bound(self.commands)

    @property
    def _advice(self) -> list[str]:
        return [found.advice for command in self.commands for found in command.concealed]

    def _chosen(self, only: Sequence[int | str]) -> Iterator[Command]:
        for command in self.commands:
            if any(
                not only or any(command.selects(c, hole) for c in only) for hole in command.holes
            ):
                yield command


def _auto_bound(commands: Iterable[Command]) -> list[AutoBound]:
    return [AutoBound(each.first_line, name) for each in commands for name in each.auto_bound]
