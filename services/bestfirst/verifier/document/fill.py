"""Writes proofs into the user's text. Nothing changes but the holes, and a blank before one."""

import re
from collections.abc import Mapping, Set
from dataclasses import dataclass
from itertools import accumulate

from bestfirst.core.contracts.verifier import BrokenProof
from bestfirst.core.lean_style import Style
from bestfirst.verifier.document.document import BOM, Completion, Document, Hole, Restatement

_ENDS_LINE = re.compile(r"\s*(--.*)?")
_IS_TERM = re.compile(r"(?:(?!<;>|;|--).)+")
_IS_ATOM = re.compile(r"[\w'][\w.']*|⟨[^⟨⟩]*⟩")
_ENDS_TERM = re.compile(r"\s*([,)⟩]|--|$)")
_THEOREM = re.compile(r"^( *)(?:@\[.*\] |\w+ )*(?:theorem|lemma|example)\b", re.MULTILINE)
_STATEMENT = re.compile(r"(?:(?!:=|\bwhere\b|\n *\| ).)*:= *(?:by +)?", re.DOTALL)
_CLOSES = re.compile(r"\s*[)⟩\]}]")


@dataclass(frozen=True)
class Generated:
    """The parts of a text that the user did not write. `File/Document.lean` reads it."""

    spans: list[tuple[tuple[int, int], tuple[int, int]]]  # from a line and column to another
    own: list[str]  # the user's proofs that they replace


@dataclass(frozen=True)
class Filled:
    text: str
    lines: dict[int, range]  # where each proof now stands
    proofs: Mapping[int, str]
    generated: Generated | None = None


def fill(
    text: str,
    document: Document,
    proofs: Mapping[int, str],
    cautious: Set[int] = frozenset(),
    *,
    restyle: bool = False,
    masked: Mapping[int, BrokenProof] | None = None,
) -> Filled:
    """A `cautious` proof is laid out in the way that depends least on its surroundings.

    With `restyle`, the others are fitted to the file, and a lone `exact` becomes its term.
    That of a `masked` hole takes the place of the whole mask, as it is.
    """
    style = Style.of(text) if restyle else None
    mark = BOM if text.startswith(BOM) else ""
    lines = text.removeprefix(BOM).split("\n")
    newline = "\r\n" if "\r\n" in text else "\n"
    holes = [hole for _, hole in document.holes]
    if len(holes) - 1 in proofs:
        _complete(lines, document.completion)
    whole, starts = "\n".join(lines), [0, *accumulate(len(line) + 1 for line in lines)]
    written, done, places = [""], 0, {}
    generated = Generated([], [broken.text for broken in (masked or {}).values()])

    def write(piece: str) -> None:
        written[-1:] = (written[-1] + piece).split("\n")

    for index in sorted(proofs):
        hole, broken = holes[index], (masked or {}).get(index)
        start = starts[hole.line - 1] + hole.column
        start -= broken.stand_in.index("sorry") if broken else 0
        write(whole[done:start])
        if broken:
            piece, done = proofs[index], start + len(broken.mask.replace("\n", newline))
        else:
            done = starts[hole.line - 1] + hole.end_column
            steps = proofs[index].replace("\r\n", "\n").strip("\n").split("\n")
            around = written[-1], lines[hole.line - 1][hole.end_column :].rstrip("\r")
            if style and index not in cautious:
                piece = _styled(hole, steps, *around, style, _margin(document, index, lines))
            else:
                piece = _lay_out(hole, steps, *around, cautious=index in cautious)
        if piece.startswith("\n"):
            written[-1] = written[-1].rstrip(" ")
        places[index] = range(len(written), len(written) + piece.count("\n") + 1)
        first = len(written), len(written[-1])
        write(piece.replace("\n", newline))
        generated.spans.append((first, (len(written), len(written[-1]))))
    write(whole[done:])
    return Filled(mark + "\n".join(written), places, dict(proofs), generated)


def restated(text: str, restatement: Restatement) -> str:
    """The text up to a declaration, and then that as a theorem with one hole."""
    lines = text.removeprefix(BOM).split("\n")
    return _up_to(lines, restatement.line, restatement.column) + restatement.text


def with_negation(text: str, document: Document, hole: int) -> str:
    """The text up to the end of the theorem with this hole, then its negation with a hole.

    The negation is an `example`, since a theorem would be weakened by `include`d hypotheses.
    """
    at, found = document.holes[hole]
    command, lines = document.commands[at], text.removeprefix(BOM).split("\n")
    _complete(lines, document.completion)
    start = _up_to(lines, command.last_line, command.last_column)
    return f"{start}\nexample : ¬ (type_of% @_root_.{found.owner.name}) := by\n  sorry\n"


def _up_to(lines: list[str], line: int, column: int) -> str:
    return "\n".join([*lines[: line - 1], lines[line - 1][:column]])


def _complete(lines: list[str], ending: Completion | None) -> None:
    if ending:
        line = lines[ending.line - 1]
        lines[ending.line - 1] = line[: ending.column] + ending.text + line[ending.column :]


def _block(steps: list[str], column: int) -> str:
    """The steps, for a first one that starts in `column`."""
    return steps[0] + "".join(f"\n{' ' * column}{step}" if step else "\n" for step in steps[1:])


def _margin(document: Document, index: int, lines: list[str]) -> int | None:
    """That of a theorem whose statement ends on the hole's line, with the hole as its proof."""
    at, hole = document.holes[index]
    command = document.commands[at]
    if hole.anchor or hole.line != command.last_line:
        return None
    text = "\n".join(
        [*lines[command.first_line - 1 : hole.line - 1], lines[hole.line - 1][: hole.column]]
    )
    found = _THEOREM.search(text)
    is_whole = found and _STATEMENT.fullmatch(text, found.end())
    return len(found[1]) if found and is_whole else None


def _styled(
    hole: Hole, steps: list[str], before: str, after: str, style: Style, margin: int | None
) -> str:
    term = steps[0].removeprefix("exact ")
    if not hole.is_tactic and [term] != steps and not steps[1:] and _IS_TERM.fullmatch(term):
        delimited = before.rstrip().endswith((",", "⟨", "(", ":=", "·")) and _ENDS_TERM.match(after)
        piece = term if delimited or _IS_ATOM.fullmatch(term) else f"({term})"
        if len(before + piece + after) <= style.width or hole.in_proof:
            return piece
    if margin is None or not _ENDS_LINE.fullmatch(after):
        margin = len(before) - len(before.lstrip())
    column = len(before) if not before.strip(" ·.") else max(hole.anchor, margin) + style.indent
    too_long = len(f"{before}by {steps[0]}{after}") > style.width
    steps = style.fit(steps, column)
    return _lay_out(
        hole, steps, before, after, indent=style.indent, own_line=too_long, margin=margin
    )


def _lay_out(
    hole: Hole,
    steps: list[str],
    before: str,
    after: str,
    *,
    cautious: bool = False,
    indent: int = 2,
    own_line: bool = False,
    margin: int | None = None,
) -> str:
    if cautious and hole.owner.unstated:
        steps = [f"clear {' '.join(hole.owner.unstated)}", *steps]
    last_on_line = bool(_ENDS_LINE.fullmatch(after))
    if "--" in steps[-1] and (cautious or not last_on_line or hole.slot in ("operand", "term")):
        steps = [*steps, " "]  # what follows must not end up in a comment
    column = len(before)
    bounded = not cautious and (last_on_line or bool(_CLOSES.match(after)))
    own_line |= len(steps) > 1
    indent += max(hole.anchor, len(before) - len(before.lstrip()) if margin is None else margin)
    below = "\n" + " " * indent + _block(steps, indent)
    if hole.slot in ("body", "term"):
        if hole.slot == "body" and bounded:
            return f"by{below}" if own_line else f"by {steps[0]}"
        if bounded and not last_on_line and before.rstrip().endswith((",", "⟨", "(")):
            return f"by {_block(steps, column + 3)}"
        return f"(by {_block(steps, column + 4)})"
    inline = bounded and hole.slot != "operand" and not (own_line and hole.slot == "block")
    if not steps[1:] and (steps[0].isidentifier() or inline):
        return steps[0]
    if bounded and hole.slot != "operand":
        if not before.strip(" ·."):
            return _block(steps, column)
        if hole.slot == "block":
            return below
    return f"({_block(steps, column + 1)})"
