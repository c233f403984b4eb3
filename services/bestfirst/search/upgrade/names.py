"""Proposes the successors of names that are deprecated, removed, renamed or ambiguous."""

import re
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bestfirst.core.contracts.jobs import EditKind
from bestfirst.core.contracts.wire import Diagnostic
from bestfirst.core.lean_text.tokens import CLOSING, NAME, OPENING, Token
from bestfirst.search.repair import deprecations
from bestfirst.search.repair.names import last_part, unknown_name
from bestfirst.search.upgrade.file import Command, File, Proposal, Replacement

_DEPRECATED = re.compile(
    r"(?:parameter )?`([^`]+)`(?: of `[^`]+`)? has been deprecated"
    r"(?:[:,] [Uu]se `([^`]+)` instead| in favor of `([^`]+)`)"
)
_OTHER_TYPE = "has a different type"
_AMBIGUOUS_TERM = re.compile(r"Ambiguous term\s+(\S+)\s+Possible interpretations:(.*)", re.DOTALL)
_AMBIGUOUS_SPACE = re.compile(r"ambiguous namespace `(\S+)`, possible interpretations: `\[(.*)\]`")
_SHADOWED_SPACE = re.compile(r"Ambiguous namespace `(\S+)`: it is interpreted as `(\S+)`")
_ENDS_TERM = {"with", "then", "else", "do", "at", "in", "where", "fun", "from", "by"}

# Of these commands, those that Lean's own libraries do not accept.
OutsideCore = Callable[[Sequence[str]], Awaitable[list[str]]]


class _Part(NamedTuple):
    """One word of a dotted name."""

    word: str
    start: int

    @property
    def stop(self) -> int:
        return self.start + len(self.word)


def deprecated(file: File, command: Command) -> Iterator[Proposal]:
    """All at once, and then each alone. Only a proof takes a successor of another type."""
    options = []
    for message in command.messages:
        found = _DEPRECATED.match(message.message)
        in_proof = command.proof is not None and file.place(message) >= command.proof
        if found and (in_proof or _OTHER_TYPE not in message.message):
            old, new = found[1], found[2] or found[3]
            reason = f"Lean has deprecated `{old}` for `{new}`."
            ways = [
                replace(way, reason=reason) for way in _renamed(file, command, message, old, new)
            ]
            options += [(message, ways)] if ways else []
    yield from _together("deprecation", options)


def removed(file: File, command: Command) -> Iterator[Proposal]:
    """Repair has the same table for the names in proofs."""
    options = []
    for error in file.errors_outside_proofs(command):
        if (name := unknown_name(error.message)) and (found := deprecations.recorded(name)):
            reason = f"Lean {found.release} deprecated `{found.old}` for `{found.new}`."
            ways = _indexed if found.is_notation else _renamed
            options.append(
                (
                    error,
                    [
                        replace(w, reason=reason)
                        for w in ways(file, command, error, found.old, found.new)
                    ],
                )
            )
    yield from _together("removed name", [(error, ways) for error, ways in options if ways])


def uses_of_renamed(command: Command, renames: Mapping[str, str]) -> Iterator[Proposal]:
    """For a command that fails with the library's theorem, which now has the old name."""
    by_word = {last_part(old): old for old in renames}
    replacements = tuple(
        Replacement(
            part.start, part.stop, last_part(renames[old]), f"`{old}` is now `{renames[old]}`."
        )
        for token in command.tokens
        if command.errors and token is not command.name
        for part in _parts(token)
        if (old := by_word.get(part.word))
    )
    if replacements:
        yield Proposal("use", replacements)


async def ambiguous(file: File, command: Command, outside_core: OutsideCore) -> list[Proposal]:
    """A name meant the project's own declaration, until the library got one too."""
    options = []
    for message in command.messages:
        meant: list[str] = []
        if found := _SHADOWED_SPACE.match(message.message):
            meant = [found[2]]
        elif found := _AMBIGUOUS_SPACE.match(message.message):
            spaces = await outside_core([f"open {name}" for name in found[2].split(", ")])
            meant = [line.removeprefix("open ") for line in spaces]
        elif found := _AMBIGUOUS_TERM.match(message.message):
            heads = re.findall(rf"^ +@?({NAME.pattern})", found[2], re.MULTILINE)
            heads = [
                name for name in dict.fromkeys(heads) if last_part(name) == last_part(found[1])
            ]
            own = [name for name in heads if _is_declared(file, name.removeprefix("_root_."))]
            others = own or await outside_core([f"#check @{name}" for name in heads])
            meant = [line.removeprefix("#check @") for line in others]
        start = file.place(message)
        if found and len(meant) == 1 and file.text.startswith(found[1], start):
            reason = f"`{found[1]}` has become ambiguous, and meant `{meant[0]}`."
            names = dict.fromkeys(
                [meant[0].removeprefix("_root_."), f"_root_.{meant[0].removeprefix('_root_.')}"]
            )
            stop = start + len(found[1])
            options.append((message, [Replacement(start, stop, name, reason) for name in names]))
    return list(_together("ambiguity", options))


def _is_declared(file: File, name: str) -> bool:
    return any(name in command.opened.names for command in file.commands)


def _together(
    kind: EditKind, options: list[tuple[Diagnostic, list[Replacement]]]
) -> Iterator[Proposal]:
    """Each option is a message, with the ways in which its cure may have to be written."""
    apart: list[tuple[Diagnostic, list[Replacement]]] = []
    for message, ways in options:
        if all(
            ways[-1].stop <= other[-1].start or other[-1].stop <= ways[-1].start
            for _, other in apart
        ):
            apart.append((message, ways))
    groups = [apart, *([each] for each in apart[1:] and apart)]
    for group in filter(None, groups):
        for way in range(max(len(ways) for _, ways in group)):
            chosen = tuple(ways[min(way, len(ways) - 1)] for _, ways in group)
            yield Proposal(kind, chosen, tuple(message for message, _ in group))


def _parts(token: Token) -> Iterator[_Part]:
    start = token.start
    for word in token.text.split(".") if NAME.fullmatch(token.text) else ():
        yield _Part(word, start)
        start += len(word) + 1


def _mention(
    file: File, command: Command, message: Diagnostic, old: str
) -> tuple[Token, _Part] | None:
    """The first place within the message's span that has the name's last part."""
    start, stop = file.place(message), file.end(message)
    for token in command.tokens:
        for part in _parts(token):
            if part.word == last_part(old) and start < part.stop and part.start <= max(stop, start):
                return token, part
    return None


def _renamed(
    file: File, command: Command, message: Diagnostic, old: str, new: str
) -> list[Replacement]:
    if "..." in old:  # as in `structure ... :=`
        word = next((t for t in command.tokens if t.text == old.split()[-1] and not t.depth), None)
        return [Replacement(word.start, word.stop, new.split()[-1])] if word else []
    if (mention := _mention(file, command, message, old)) is None:
        return []
    token, part = mention
    short = Replacement(part.start, part.stop, last_part(new))
    written = file.text[token.start : part.stop]
    is_field = file.text[token.start - 1] == "." or not f".{old}".endswith(f".{written}")
    if not is_field:
        whole = Replacement(token.start, part.stop, new)
        is_near = old.rpartition(".")[0] == new.rpartition(".")[0]
        return [short, whole] if is_near and written != old else [whole]
    receiver = written.rpartition(".")[0]
    return [
        short,
        *([Replacement(token.start, part.stop, f"({new} {receiver})")] if receiver else []),
    ]


def _indexed(
    file: File, command: Command, error: Diagnostic, old: str, new: str
) -> list[Replacement]:
    """Writes `xs.get? i` or `List.get? xs i` in a notation such as `xs[i]?`."""
    if (mention := _mention(file, command, error, old)) is None or mention[1].stop < mention[
        0
    ].stop:
        return []
    token, part = mention
    tokens, at = command.tokens, command.tokens.index(token)
    is_call = f".{old}".endswith(f".{token.text}") and tokens[at - 1].text != "."
    start, after = token.start, at + 1
    if is_call and (first := _atom(tokens, after)):
        container, after = file.text[tokens[after].start : tokens[first - 1].stop], first
    elif is_call or (start := _term_start(tokens, at)) < 0:
        return []
    else:
        container = file.text[start : part.start - 1]
    if not (last := _atom(tokens, after)):
        return []
    index = file.text[tokens[after].start : tokens[last - 1].stop]
    if tokens[after].text == "(" and tokens[last - 1].text == ")":
        index = index[1:-1]
    if tokens[after].text == "·":  # its function would end at the new brackets
        return []
    return [Replacement(start, tokens[last - 1].stop, f"{container}[{index}]{new[-1]}")]


def _atom(tokens: Sequence[Token], at: int) -> int | None:
    """The index after an argument: the tokens that touch, with all that their brackets hold."""
    if at >= len(tokens) or tokens[at].text in _ENDS_TERM:
        return None
    if not (tokens[at].text in OPENING or re.match(r"[\w#«]", tokens[at].text)):
        return None
    depth, stop = tokens[at].depth, at + 1
    while stop < len(tokens):
        token, touches = tokens[stop], tokens[stop].start == tokens[stop - 1].stop
        is_inside = token.depth > depth or (token.depth == depth and token.text in CLOSING)
        goes_on = touches and token.depth == depth and re.match(r"[\w.\[!?]", token.text)
        if not (is_inside or goes_on):
            break
        stop += 1
    return stop


def _term_start(tokens: Sequence[Token], at: int) -> int:
    """The offset at which the receiver of this field begins, or -1 after a `|>`."""
    depth = tokens[at].depth
    while at:
        before, touches = tokens[at - 1], tokens[at - 1].stop == tokens[at].start
        if before.text == "|>":
            return -1
        is_inside = before.depth > depth or (tokens[at].depth > depth and before.text in OPENING)
        is_empty = before.text in OPENING and tokens[at].text in CLOSING
        goes_on = touches and before.depth == depth and re.match(r"[\w.!?#)\]⟩]", before.text)
        if not (is_inside or is_empty or goes_on):
            break
        at -= 1
    return tokens[at].start
