"""A file as the worker describes it, and what that means for a request."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import BaseModel

from bestfirst.core.jobs import NO_HOLES
from bestfirst.core.verifier import OpenHole
from bestfirst.core.wire import Diagnostic

BOM = "\ufeff"


class Hole(BaseModel):
    name: str
    display_name: str
    line: int
    column: int
    end_line: int
    end_column: int
    slot: Literal["block", "step", "operand", "body", "term"]  # see `Bestfirst/Holes.lean`
    anchor: int
    goals: list[str]
    is_proof: bool
    unstated: list[str]

    @property
    def unsearchable(self) -> str | None:
        if not self.goals:
            return "No declaration's proof reaches this `sorry`."
        if not self.is_proof:
            return "This `sorry` stands for data; filling it would choose what the file means."
        return None


class Command(BaseModel):
    first_line: int
    last_line: int
    last_column: int
    example_at: tuple[int, int] | None
    names: list[str]
    holes: list[Hole]
    diagnostics: list[Diagnostic]
    auto_bound: list[str]
    rests_on_error: bool

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self.diagnostics if found.severity == "error"]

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

    @property
    def holes(self) -> list[tuple[int, Hole]]:
        """Each hole, with the index of its command."""
        return [(at, hole) for at, command in enumerate(self.commands) for hole in command.holes]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [found for command in self.commands for found in command.diagnostics]

    def open_holes(self, only: Sequence[int | str]) -> list[OpenHole]:
        found: list[OpenHole] = []
        goals = 0
        for at, hole in self.holes:
            found.append(
                OpenHole(
                    **hole.model_dump(include={"line", "column", "end_line", "end_column"}),
                    name=hole.display_name,
                    goals=dict(enumerate(hole.goals, goals)),
                    selected=not only or any(self.commands[at].selects(c, hole) for c in only),
                    unsearchable=hole.unsearchable,
                )
            )
            goals += len(hole.goals)
        if (ending := self.completion) and found:  # the user's text has nothing there
            found[-1].line = found[-1].end_line = ending.line
            found[-1].column = found[-1].end_column = ending.column
        return found

    def problem(self, only: Sequence[int | str]) -> str | None:
        """Why there is nothing to search."""
        for command in self._chosen(only) if only else self.commands:
            if command.errors:
                return f"Lean rejects the input: {describe(command.errors[0])}"
            if only and command.rests_on_error:
                return f"Line {command.first_line} depends on a declaration that Lean rejects."
        for choice in only:
            if not any(self._chosen([choice])):
                what = f"on line {choice}" if isinstance(choice, int) else f"named `{choice}`"
                return f"No declaration {what} has a `sorry`."
        return None if self.holes else NO_HOLES

    def warnings(self, only: Sequence[int | str]) -> list[str]:
        return [
            f"Line {command.first_line}: `{name}` is not declared, so autoImplicit made it a "
            "variable. If it is a typo, this is not the statement that you meant."
            for command in self._chosen(only)
            for name in command.auto_bound
        ]

    def _chosen(self, only: Sequence[int | str]) -> Iterator[Command]:
        for command in self.commands:
            if any(
                not only or any(command.selects(c, hole) for c in only) for hole in command.holes
            ):
                yield command


def describe(error: Diagnostic) -> str:
    return f"line {error.line}: {error.message.splitlines()[0] if error.message else 'error'}"
