"""Lets the work go on past the errors outside proofs that no edit has mended."""

from collections.abc import Sequence
from dataclasses import replace

from bestfirst.core.contracts import questions
from bestfirst.core.contracts.verifier import Opened, Source, State, Verifier
from bestfirst.search.repair.names import unknown_name, without_projections
from bestfirst.search.upgrade.file import File, Replacement

_MOST_NAMES, _MOST_CANDIDATES = 5, 4
_ADMIT = "#guard_msgs (drop all) in "


def workable_lines(text: str, opened: Opened) -> list[int]:
    """Those of the chosen holes whose commands Lean accepts."""
    file = File(text, opened)
    return [
        hole.line
        for hole in opened.holes
        if hole.selected and (command := file.command_at(file.lines.offset(hole.line, hole.column)))
        if not (command.errors or command.opened.rests_on_error)
    ]


async def admitted(verifier: Verifier, source: Source) -> str:
    """A text for importers to be built on. Lean declares what it can of a command that fails."""
    file = File(source.text, await verifier.open(source))
    return file.with_replacements(
        Replacement(each.tokens[0].start, each.tokens[0].start, _ADMIT)
        if each.opened.parses
        else Replacement(each.start, each.stop, "\n" * file.text.count("\n", each.start, each.stop))
        for each in file.commands
        if each.errors and each.tokens
    )


async def candidates(verifier: Verifier, source: Source, opened: Opened) -> Sequence[str]:
    """A warning for each unknown name outside a proof, with the names that are like it."""
    file, warnings = File(source.text, opened), dict[str, str]()
    for command in file.commands:
        for error in file.errors_outside_proofs(command):
            name = without_projections(unknown_name(error.message) or "")
            if not name or name in warnings or len(warnings) == _MOST_NAMES:
                continue
            place = Replacement(command.start, len(file.text), "example : True := sorry\n")
            above = replace(source, text=file.with_replacements([place]))
            goals = [
                goal for hole in (await verifier.open(above)).holes[-1:] for goal in hole.goals
            ]
            similar = goals and await questions.similar_names(
                verifier, State(above, goals[0]), name
            )
            listed = ", ".join(f"`{each.name}`" for each in (similar or [])[:_MOST_CANDIDATES])
            warnings[name] = (
                f"Line {error.line}: `{name}` is unknown, and no deprecation names its successor."
                + f" Candidates: {listed}." * bool(listed)
            )
    return list(warnings.values())
