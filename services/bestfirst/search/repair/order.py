"""Puts the arguments of a call in another order. Tokens suggest the calls, and Lean decides."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bestfirst.core.contracts.probe import Message, Span
from bestfirst.core.lean_text.tokens import CLOSING, NAME, OPENING, Token, tokens_of
from bestfirst.search.repair.script import Run, Script
from bestfirst.search.shares import Allowance

_KEYWORDS = {
    *("at", "by", "do", "else", "from", "fun", "generalizing", "if", "in", "only", "then", "using"),
    *("with", "apply", "calc", "cases", "exact", "exact_mod_cast", "have", "induction", "let"),
    *("match", "obtain", "rcases", "refine", "replace", "show", "specialize", "suffices"),
}
_BINDS = {"fun", "λ", "∀", "∃", "|", "have", "let", "at", "with", "generalizing"}
_TAKES_TERM = {"apply", "exact", "exact_mod_cast", "refine", "specialize"}
_NOT_OF_ORDER = re.compile(r"[Uu]nknown|[Nn]o goals|lternative|Missing cases|gives up")
_MISMATCH = re.compile(r"[Aa]pplication type mismatch|[Ff]unction expected")
_ALL_ORDERS = 4  # of a call with at most so many arguments
_MOST_TRIES, _MOST_GUESSES = 200, 30
_STEPS_BACK = 3

Order = tuple[int, ...]


@dataclass(frozen=True)
class Call:
    head: Span
    arguments: Sequence[Span]

    @property
    def span(self) -> Span:
        return Span(self.head.start, self.arguments[-1].stop)

    def reordered(self, text: str, order: Order) -> str:
        """The blanks and comments between the arguments stay, and so does the text's length."""
        for place, taken in reversed(
            list(zip(self.arguments, self._texts(text, order), strict=True))
        ):
            text = text[: place.start] + taken + text[place.stop :]
        return text

    def index_at(self, text: str, order: Order, place: int) -> int | None:
        """Of the argument that has this place once they are in that order."""
        shift = 0
        for at, (old, new) in enumerate(zip(self.arguments, self._texts(text, order), strict=True)):
            if old.start + shift <= place < old.start + shift + len(new):
                return at
            shift += len(new) - (old.stop - old.start)
        return None

    def _texts(self, text: str, order: Order) -> list[str]:
        return [text[slice(*self.arguments[at])] for at in order]


class Reorderer:
    def __init__(self, run: Run) -> None:
        self._run = run
        self.was_hurried = False  # time ran out before the orders did

    async def reordered(self, script: Script, allowance: Allowance) -> Script | None:
        """The script with one call changed so that its first error goes, if there is such."""
        error = script.errors[0]
        if _NOT_OF_ORDER.search(error.message.partition("\n")[0]):
            return None
        calls = calls_in(script)
        at = Span(error.span.start, error.span.start)
        around = [c for c in calls if c.span.holds(at) and not script.unfinished_block(error)]
        if "ismatch" in error.message or _MISMATCH.search(error.message):
            for call in sorted(around, key=lambda call: call.span.stop - call.span.start):
                if found := await self._by_types(script, call, allowance):
                    return found
        return await self._by_guessing(script, error, calls, allowance)

    async def _by_types(self, script: Script, call: Call, allowance: Allowance) -> Script | None:
        """Lean names the first argument that does not fit. The order that fits longest is varied.

        Of the orders that fit, the one wins that Lean gets furthest with.
        """
        text, error = script.text, script.errors[0]
        start = tuple(range(len(call.arguments)))
        misfit = call.index_at(text, start, error.span.start)
        step = script.step_of(error)
        block_end = step.block.owner.stop if step else call.span.stop
        pending = {start: (misfit, _variants(start, misfit))}
        best, seen = None, {text}
        while pending and len(seen) < _MOST_TRIES:
            if not allowance.left and (misfit is None or len(seen) > 2 * len(start)):
                self.was_hurried = True
                break
            base = max(pending, key=lambda order: pending[order][0] or 0)
            if (order := next(pending[base][1], None)) is None:
                del pending[base]
            elif (new := call.reordered(text, order)) not in seen:
                seen.add(new)
                if not (tried := await self._run(new)).probe.parsed:
                    continue
                if tried.unchecked < len(text) - block_end:
                    return tried
                if tried.unchecked < len(text) - call.span.stop:
                    best = tried if best is None or tried.unchecked < best.unchecked else best
                    continue
                later = call.index_at(text, order, tried.errors[0].span.start)
                if later is not None and later > (pending[base][0] or 0):
                    pending[order] = later, _swaps(order, later)
        return best

    async def _by_guessing(
        self, script: Script, error: Message, calls: list[Call], allowance: Allowance
    ) -> Script | None:
        """Arguments of one type fit in any order, and the error then comes later or elsewhere."""
        if (step := script.step_of(error)) is None:
            return None
        steps, text = step.block.steps, script.text
        recent = Span(steps[max(step.index - _STEPS_BACK, 0)].start, step.span.stop)
        place = script.place_of(error)
        near = [
            call
            for call in calls
            if recent.holds(call.span) and _is_lemma_call(script, call)
            if call.span.start <= place or script.step_around(call.span) == step
        ]
        near.sort(key=lambda call: abs(call.span.start - place))
        guesses = (
            (call, call.reordered(text, order))
            for call in near
            for order in _variants(tuple(range(len(call.arguments))), None)
        )
        # A wrong order can also rewrite something, so the next step has to pass as well.
        enough = steps[min(step.index + 1, len(steps) - 1)].stop
        for call, new in itertools.islice(guesses, _MOST_GUESSES):
            if not allowance.left:
                self.was_hurried = True
                break
            tried = await self._run(new)
            if tried.probe.parsed and tried.unchecked < script.unchecked:
                stop = Span(*[len(text) - tried.unchecked] * 2)
                again = any(
                    script.at(each.head) == script.at(call.head) and each.span.holds(stop)
                    for each in calls
                    if each.span.start > max(place, call.span.stop)
                )
                if again or stop.start > enough:
                    return tried
        return None


def _swaps(order: Order, at: int) -> Iterator[Order]:
    """The argument at this index changes places with another, or one of the two moves."""
    others = sorted(set(range(len(order))) - {at}, key=lambda other: (abs(other - at), other < at))
    for other in others:
        yield _swapped(order, at, other)
    for other in others:
        yield _moved(order, other, at)
        yield _moved(order, at, other)


def _variants(order: Order, misfit: int | None) -> Iterator[Order]:
    """The least changed first."""
    pairs = sorted(itertools.combinations(range(len(order)), 2), key=lambda p: p[1] - p[0])
    variants = [
        *(() if misfit is None else _swaps(order, misfit)),
        *(_swapped(order, *pair) for pair in pairs),
        *(_moved(order, *each) for pair in pairs for each in (pair, pair[::-1])),
        *(itertools.permutations(order) if len(order) <= _ALL_ORDERS else ()),
    ]
    return (each for each in dict.fromkeys(variants) if each != order)


def _swapped(order: Order, first: int, second: int) -> Order:
    new = list(order)
    new[first], new[second] = new[second], new[first]
    return tuple(new)


def _moved(order: Order, source: int, target: int) -> Order:
    new = list(order)
    new.insert(target, new.pop(source))
    return tuple(new)


def _is_lemma_call(script: Script, call: Call) -> bool:
    """It is a rule of `rw` or `simp`, or a step's own term, and no part of a statement."""
    before = script.text[: call.head.start].rstrip(" \n(←")
    is_rule = any(
        span.start >= len(before) and span.holds(call.span) for span in script.probe.arguments
    )
    return is_rule or before.endswith((":=", "using", "cases", *_TAKES_TERM))


def calls_in(script: Script) -> list[Call]:
    """Those with two arguments or more."""
    tokens = tokens_of(script.text)
    starts = {span.start for block in script.probe.blocks for span in block.steps}
    calls = []
    for first, token in enumerate(tokens):
        before = tokens[first - 1] if first else None
        is_name = NAME.fullmatch(token.text) or token.text in ("(", "@", ".")
        if (
            not is_name
            or token.start in starts
            or (before and not _may_precede_call(before, token))
        ):
            continue
        atoms, at = [], first
        while (stop := _atom_end(tokens, at)) and tokens[at].start not in starts:
            atoms.append(Span(tokens[at].start, tokens[stop - 1].stop))
            at = stop
        # A `calc` goes on with `_ = ..` on the next line, and the `_` is no argument.
        if atoms and script.starts_line(atoms[-1].start) and script.at(atoms[-1]) == "_":
            calls += [Call(atoms[0], atoms[1:-1])]
        calls += [Call(atoms[0], atoms[1:])] if atoms else []
    return [call for call in calls if len(call.arguments) > 1]


def _may_precede_call(before: Token, token: Token) -> bool:
    if before.text in _BINDS or (before.stop == token.start and before.text in (".", "@")):
        return False
    return before.text in _KEYWORDS or not (_is_word(before) or before.text in CLOSING)


def _is_word(token: Token) -> bool:
    text = token.text
    is_literal = text[0].isdigit() or text[0] in "\"'" or text == "?_"
    return is_literal or (bool(NAME.fullmatch(text)) and text not in _KEYWORDS)


def _atom_end(tokens: Sequence[Token], at: int) -> int | None:
    """Past the word or the brackets that begin here, with their prefix and their projections."""

    def touches(index: int) -> bool:
        return index < len(tokens) and tokens[index - 1].stop == tokens[index].start

    if at < len(tokens) and tokens[at].text in ("@", "↑", ".", "?") and touches(at + 1):
        at += 1
    stop = None
    while at < len(tokens):
        token = tokens[at]
        if token.text in OPENING or (token.text == "‹" and stop is None):
            closers = (
                n
                for n in range(at + 1, len(tokens))
                if (tokens[n].text == "›" if token.text == "‹" else tokens[n].depth <= token.depth)
            )
            stop = next(closers, len(tokens) - 1) + 1
        elif _is_word(token) or token.text == "#" or (stop and token.text in ("!", "?")):
            stop = at + 1
        else:
            break
        if not touches(stop):
            break
        at = stop + (tokens[stop].text == "." and touches(stop + 1))
    return stop
