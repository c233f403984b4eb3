"""Finds the tactic blocks of a proof, their steps, and the cases and arguments in those."""

from collections.abc import Sequence

from bestfirst.core.contracts.probe import Block, Span
from bestfirst.core.lean_text.tokens import Token

_TAKE_A_BLOCK = {"·", ".", "all_goals", "any_goals", "try", "repeat", "focus"}
_HAVE_CASES = {"case", "case'", "next", "induction", "cases", "match", "fun_induction", "fun_cases"}
_TAKE_LEMMAS = {"simp", "simpa", "simp_all", "dsimp", "only", "rw", "rwa", "erw", "grind"}
_BINDERS = {"∀", "∃", "∑", "∏", "Σ"}
_DEEPEST = 100  # blocks in blocks. Those below count as plain text


class Structure:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens
        self.blocks: list[Block] = []
        self.cases: list[Span] = []
        at = 0
        while at < len(tokens):
            at = self._block(at, at + 1, 0) if tokens[at].text == "by" else at + 1
        self.blocks.sort(key=lambda block: block.owner.start)

    @property
    def arguments(self) -> list[Span]:
        """Of `simp`, `rw` and `grind`."""
        tokens, found = self._tokens, []
        for at in range(1, len(tokens)):
            if tokens[at].text == "[" and tokens[at - 1].text in _TAKE_LEMMAS:
                first, depth = at + 1, tokens[at].depth
                for end in range(first, len(tokens)):
                    closes = tokens[end].depth <= depth
                    if closes or (tokens[end].text, tokens[end].depth) == (",", depth + 1):
                        found += [self._span(first, end)] if first < end else []
                        first = end + 1
                    if closes:
                        break
        return found

    @property
    def terms(self) -> list[Span]:
        """What follows each `:=` of a `have` or a `calc`, unless that is a block."""
        tokens, found, margin = self._tokens, [], 0
        for at, token in enumerate(tokens[:-1]):
            margin = token.column if token.starts_line else margin
            if token.text != ":=" or tokens[at + 1].text == "by":
                continue
            end = at + 2
            while end < len(tokens) and (following := tokens[end]).depth >= token.depth:
                is_next = following.starts_line and (
                    following.column <= margin or following.text == "_"
                )
                if following.depth == token.depth and (is_next or following.text in (";", ":=")):
                    break
                end += 1
            found.append(self._span(at + 1, end))
        return found

    def _span(self, first: int, end: int) -> Span:
        return Span(self._tokens[first].start, self._tokens[end - 1].stop)

    def _block(self, owner: int, first: int, level: int) -> int:
        """Reads the block that starts at `first`. Returns the index of the token after it."""
        tokens, at, steps = self._tokens, first, []
        while at < len(tokens) and level < _DEEPEST:
            if (end := self._step(at, tokens[first], level)) == at:
                break
            steps.append(self._span(at, end))
            at = end
            if (
                at < len(tokens)
                and tokens[at].text == ";"
                and tokens[at].depth == tokens[first].depth
            ):
                at += 1
            elif at == len(tokens) or not tokens[at].starts_line or tokens[at].text == "|":
                break
            if at < len(tokens) and tokens[at].column < tokens[first].column:
                break
        if steps:
            self.blocks.append(Block(owner=Span(tokens[owner].start, steps[-1].stop), steps=steps))
        return at

    def _step(self, first: int, head: Token, level: int) -> int:
        """Reads one step of the block that begins with `head`."""
        tokens, at, case, commas, arrows = self._tokens, first, first, 0, 0
        word = tokens[first].text
        if word in _TAKE_A_BLOCK:
            return self._block(first, first + 1, level + 1)
        while at < len(tokens) and (token := tokens[at]).depth >= head.depth:
            if token.depth == head.depth:
                continues = token.text in ("|", "_", "<;>") or tokens[at - 1].text == "<;>"
                if (
                    at > first
                    and token.starts_line
                    and token.column < head.column + (not continues)
                ):
                    break
                commas += (token.text in _BINDERS) - (token.text == ",")
                if token.text == ";" or (commas < 0 < head.depth):
                    break
                arrows += token.text in ("fun", "λ")
                case = at if token.text == "|" and tokens[at - 1].stop < token.start else case
                if token.text == "=>" and arrows:
                    arrows -= 1
                elif token.text == "=>" and word in _HAVE_CASES:
                    at = self._block(case, at + 1, level + 1)
                    self.cases += [self._span(case, at)] if tokens[case].text == "|" else []
                    continue
            at = self._block(at, at + 1, level + 1) if token.text == "by" else at + 1
        return at
