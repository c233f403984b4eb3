"""Puts declarations above the commands of a source, and keeps track of the lines that move."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bestfirst.core.contracts.verifier import BrokenProof, OpenHole, Source

_BOM = "\ufeff"


@dataclass(frozen=True)
class Addition:
    """What a hole's proof needs above its command."""

    declarations: Sequence[str]
    proof: str


def first_line(text: str, command_line: int) -> int:
    """Of a command, with the comment lines above it, which stay with it."""
    lines = text.removeprefix(_BOM).split("\n")
    while command_line > 1 and lines[command_line - 2].lstrip().startswith("--"):
        command_line -= 1
    return command_line


class Insertions:
    def __init__(self, source: Source, above: Sequence[tuple[int, Sequence[str]]]) -> None:
        """`above` has declarations, each list with the line of the command that it goes above."""
        lines, end = source.text.removeprefix(_BOM).split("\n"), "\r" * ("\r\n" in source.text)
        self._added: list[tuple[int, int]] = []
        for line, declarations in sorted(above, key=lambda each: each[0])[::-1]:
            new = [row + end for text in declarations for row in (*text.split("\n"), "")]
            first = first_line(source.text, line)
            lines[first - 1 : first - 1] = new
            self._added.append((first, len(new)))
        self.source = replace(source, text=_BOM * source.text.startswith(_BOM) + "\n".join(lines))

    def line(self, old: int) -> int:
        return old + sum(count for first, count in self._added if first <= old)

    def broken(self, proofs: Mapping[int, BrokenProof]) -> dict[int, BrokenProof]:
        return {at: p.model_copy(update={"line": self.line(p.line)}) for at, p in proofs.items()}

    def hole(self, hole: OpenHole) -> OpenHole:
        first = hole.command_line and self.line(hole.command_line)
        moved = {"line": self.line(hole.line), "end_line": self.line(hole.end_line)}
        return hole.model_copy(update=moved | {"command_line": first})
