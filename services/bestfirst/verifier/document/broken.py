"""The proofs of a document that Lean rejects, as places in the user's text.

Repair replaces the text at such a place, so a place holds nothing but its proof. Where the end of a
proof is in doubt, the earlier end is taken: what is left over then keeps the input from compiling.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from bestfirst.core.contracts.verifier import BrokenProof
from bestfirst.core.lean_text.commands import COMMAND_WORDS
from bestfirst.core.lean_text.tokens import NAME, Lines, Token, normalised, tokens_of
from bestfirst.verifier.document.document import Command, Document, Place, ProofText

# A line at the theorem's own indentation can still belong to its proof.
_CONTINUES = {"by", "begin", "|", "{", "}", "·", ")", "⟩", "]"}
_AFTER_PROOF = re.compile(r"where|termination_by\??|decreasing_by|\w+_fixpoint")
_PREFIXES = ("open", "set_option")  # with `in`, they can stand before a tactic or a command
_STATES_SOMETHING = re.compile(r"\S+ +[^\W\d][\w.']* +(?:[({\[⦃].*)?: .*:=")
_LOCAL_FACTS = {"have", "haveI", "let", "letI", "obtain", "replace", "set", "suffices", "·", "."}


class _Source:
    def __init__(self, text: str) -> None:
        self.text, self.lines = normalised(text), normalised(text).split("\n")
        self._offsets = Lines(self.text)

    def offset(self, place: Place) -> int:
        return self._offsets.offset(place.line, place.column)

    def place(self, offset: int) -> Place:
        return Place(*self._offsets.position(offset))

    def line_of(self, token: Token) -> str:
        """From the token on."""
        return self.lines[self.place(token.start).line - 1][token.column :]

    def margin(self, line: int) -> int:
        return len(self.lines[line - 1]) - len(self.lines[line - 1].lstrip())


def broken_proofs(text: str, document: Document) -> list[BrokenProof]:
    """If some do not parse, only those are given, since the errors after them mean little."""
    commands = document.commands
    if not any(command.broken or command.syntax_errors for command in commands):
        return []
    source = _Source(text)
    return list(_unparsed(source, commands)) or [
        _described(source, command, trimmed, _error_in(command, proof))
        for command in commands
        for proof in command.broken
        if not any(place >= proof.start for place in command.syntax_errors)
        if not (document.completion and command is commands[-1])
        if source.text[source.offset(proof.start) : source.offset(proof.stop)] != "sorry"
        if (trimmed := _up_to(source, proof, _tokens(source, proof.start, proof.stop)))
    ]


def _unparsed(source: _Source, commands: list[Command]) -> Iterator[BrokenProof]:
    """The parser gives up inside such a proof, and goes on at the next command that it finds."""
    errors = [
        (place, command.failures[at].message)
        for command in commands
        for at, place in enumerate(command.syntax_errors)
    ]
    for at, command in enumerate(commands if errors else ()):
        if not (proof := command.proof):
            continue
        limit = max(proof.stop, _next_command(source, proof, commands[at + 1 :]))
        tokens = _own(source, _tokens(source, proof.start, limit), command)
        if whole := _up_to(source, proof, tokens):
            # An unfinished proof has its error at whatever comes next.
            is_last_part = Place(command.last_line, command.last_column) <= proof.stop
            own = [place for place in command.syntax_errors if is_last_part and place > proof.start]
            inside = [m for place, m in errors if proof.start <= place < whole.stop or place in own]
            if inside:
                yield _described(source, command, whole, inside[0])


def _next_command(source: _Source, proof: ProofText, later: list[Command]) -> Place:
    """The start of its line. An `end` or an `open … in` of the proof can look like a command."""
    in_begin = source.text.startswith("begin", source.offset(proof.start))
    for at, command in enumerate(later):
        words = source.lines[command.first_line - 1].split()
        if in_begin and words[:1] in (["end"], ["end,"]) and _has_stray_end(source, later[at:]):
            continue
        start, stop = Place(command.first_line, 0), Place(command.last_line, command.last_column)
        found = [token.text for token in _tokens(source, start, stop)]
        # As a command, `open … in` before a tactic ends at its `in`.
        is_prefix = found[-1:] == ["in"] and not set(found).isdisjoint(_PREFIXES)
        if not (is_prefix or _is_end_of_input(source, command, found)):
            return start
    return source.place(len(source.text))


def _is_end_of_input(source: _Source, command: Command, words: list[str]) -> bool:
    """It counts as a command where the parser has skipped text before it, maybe on its own line."""
    is_last = source.offset(Place(command.last_line, command.last_column)) >= len(source.text)
    skipped = any(place.line == command.first_line for place in command.syntax_errors)
    return is_last and not command.names and (skipped or bool(_CONTINUES & {*words[:1]}))


def _has_stray_end(source: _Source, commands: list[Command]) -> bool:
    """Whether there is an `end` too many for the sections, so that one can close a `begin`."""
    return any(
        source.lines[command.first_line - 1].lstrip().startswith("end")
        and len(command.failures) > len(command.syntax_errors)
        for command in commands
    )


def _own(source: _Source, tokens: list[Token], command: Command) -> list[Token]:
    """The tokens before the first one that may be no part of the proof."""
    margin, begins = source.margin(command.first_line), 0
    for at, token in enumerate(tokens):
        following = takewhile(lambda each: not each.starts_line, tokens[at + 1 : at + 2])
        closes = begins and token.text == "end" and not any(NAME.match(t.text) for t in following)
        begins += (token.text == "begin") - bool(closes)
        is_first = not source.text[token.start - token.column : token.start].strip()
        outdented = is_first and token.column <= margin and token.text not in _CONTINUES
        spans_lines = "\n" in source.text[token.start : token.stop]
        if not closes and (outdented or spans_lines or _begins_other(source, token, is_first)):
            return tokens[:at]
    return tokens


def _begins_other(source: _Source, token: Token, is_first: bool) -> bool:
    """Whether the token begins a command, or a part of the declaration that follows the proof."""
    word, line = token.text, source.line_of(token)
    if word in _PREFIXES:
        return "in" not in line.partition("--")[0].split()
    if word in COMMAND_WORDS or _AFTER_PROOF.fullmatch(word) or line.startswith("@["):
        return True
    # A command that Lean does not know here, as `lemma` without Mathlib, has this shape too.
    states = word not in _LOCAL_FACTS and NAME.fullmatch(word) and _STATES_SOMETHING.match(line)
    return is_first and bool(states or word[0] == "#" != word)


def _tokens(source: _Source, start: Place, stop: Place) -> list[Token]:
    return tokens_of(source.text, source.offset(start), source.offset(stop))


def _up_to(source: _Source, proof: ProofText, tokens: Sequence[Token]) -> ProofText | None:
    """The proof as far as these tokens go. A last `open … in` belongs to the next command."""
    while tokens and tokens[-1].text == "in":
        prefixes = [at for at, token in enumerate(tokens) if token.text in _PREFIXES]
        if not prefixes or any(token.text == "in" for token in tokens[prefixes[-1] : -1]):
            break
        tokens = tokens[: prefixes[-1]]
    if not tokens:
        return None
    start, stop = source.place(tokens[0].start), source.place(tokens[-1].stop)
    return proof.model_copy(update={"start": start, "stop": stop})


def _error_in(command: Command, proof: ProofText) -> str | None:
    inside = [
        error
        for error in command.failures
        if proof.start <= Place(line=error.line, column=error.column) <= proof.stop
    ]
    return next((error.message for error in inside or command.failures), None)


def _described(
    source: _Source, command: Command, proof: ProofText, error: str | None
) -> BrokenProof:
    start = proof.start
    is_whole = command.proof and command.proof.start <= start <= command.proof.stop
    return BrokenProof(
        kind=proof.kind,
        line=start.line,
        column=start.column,
        text=source.text[source.offset(start) : source.offset(proof.stop)],
        margin=source.margin(command.first_line if is_whole else start.line),
        error=error,
    )
