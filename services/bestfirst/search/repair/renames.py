"""Replaces the unknown names of a script, and changes nothing else.

Lean may accept a name in `have h := name x` or `simp [name]` and fail only later, at a step that
has a second unknown name. So the choices form a tree, with one level for each mention. The
branches whose candidates have the least sum of ranks are tried first.
"""

import heapq
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field

from bestfirst.core.contracts.probe import Span
from bestfirst.search.graph.nodes import Node
from bestfirst.search.repair import names
from bestfirst.search.repair.names import Mention
from bestfirst.search.repair.script import Run, Script, is_progress
from bestfirst.search.repair.successors import Origin, Successor, Successors
from bestfirst.search.shares import Allowance

_MOST_TRIES = 600
_LATE_TRIES = 16  # when time is up; half as many once a name has passed
_SPLIT = _MOST_TRIES  # the cost of giving two mentions of one name different successors
_MOST_DOUBTED = 6  # unfinished branches that are examined
_DROPPED = Successor("", Origin.SPELLING)  # an argument of `simp` may simply be gone


@dataclass(frozen=True)
class _Choice:
    mention: Mention
    successor: Successor

    @property
    def word(self) -> str:
        return names.last_part(self.mention.name)


@dataclass(frozen=True)
class _Branch:
    script: Script
    choices: tuple[_Choice, ...] = ()
    cost: int = 0


@dataclass(order=True)
class _Fork:
    """The candidates that are left for a branch's first unknown name."""

    cost: int  # of the next one
    number: int
    branch: _Branch = field(compare=False)
    mention: Mention = field(compare=False)
    candidates: AsyncIterator[Successor] = field(compare=False)


class Renamer:
    def __init__(
        self, run: Run, goal_at: Callable[[Mention], Awaitable[Node]], successors: Successors
    ) -> None:
        self._run = run
        self._goal_at = goal_at
        self._successors = successors
        self._numbers = itertools.count()
        self.was_hurried = False  # time ran out before the candidates did

    async def renamed(self, script: Script, allowance: Allowance) -> Script | None:
        """The script that Lean gets furthest in. The likely names are tried even out of time."""
        forks = await self._forks(_Branch(script), allowance)
        passed: list[_Branch] = []
        tries = late = 0
        while forks and tries < _MOST_TRIES:
            fork = heapq.heappop(forks)
            if (successor := await anext(fork.candidates, None)) is None:
                continue
            repeats = successor == _earlier(fork.branch, fork.mention)
            tries, late = tries + 1, late + (not allowance.left and not repeats)
            if late > (_LATE_TRIES // 2 if passed else _LATE_TRIES):
                self.was_hurried = True
                break
            if branch := await self._tried(fork, successor):
                if _is_settled(branch) and await self._is_justified(branch):
                    return branch.script
                passed += [branch] if _has_passed(branch) else []
                if _meets_another_name(branch):
                    for new in await self._forks(branch, allowance):
                        heapq.heappush(forks, new)
            fork.cost += _SPLIT if repeats else 1
            heapq.heappush(forks, fork)
        passed.sort(key=lambda branch: (branch.script.unchecked, branch.cost))
        for branch in passed[:_MOST_DOUBTED] + [b for b in passed if not _doubted(b)]:
            if await self._is_justified(branch):
                return branch.script
        return None

    async def _forks(self, branch: _Branch, allowance: Allowance) -> list[_Fork]:
        error = branch.script.errors[0]
        name = await self._successors.missing_name(error)
        if (mention := Mention.at(branch.script, error, name) if name else None) is None:
            return []
        candidates = self._distinct(self._candidates(branch, mention, allowance))
        return [_Fork(branch.cost, next(self._numbers), branch, mention, candidates)]

    @staticmethod
    async def _distinct(candidates: AsyncIterator[Successor]) -> AsyncIterator[Successor]:
        seen = set()
        async for successor in candidates:
            if successor.name not in seen:
                seen.add(successor.name)
                yield successor

    async def _candidates(
        self, branch: _Branch, mention: Mention, allowance: Allowance
    ) -> AsyncIterator[Successor]:
        if earlier := _earlier(branch, mention):
            yield earlier
        node = await self._goal_at(mention)
        for successor in await self._successors.by_spelling(mention, node):
            yield successor
        yield _DROPPED
        for successor in await self._successors.likely(mention, node):
            yield successor
        more = None
        async with allowance.limit():
            more = await self._successors.by_meaning(mention, node) if allowance.left else None
        for successor in more or ():
            if not allowance.left:
                break
            yield successor
        self.was_hurried |= not allowance.left

    async def _tried(self, fork: _Fork, successor: Successor) -> _Branch | None:
        """None unless Lean gets past the name."""
        mention = fork.mention
        if successor.origin is Origin.SPELLING and not await self._may_stand(mention, successor):
            return None
        choices = (*fork.branch.choices, _Choice(mention, successor))
        for text in _texts(mention, successor):
            branch = _Branch(await self._run(text), choices, fork.cost)
            if branch.script.probe.parsed and (_has_passed(branch) or _meets_another_name(branch)):
                if not await self._may_stand(mention, successor):
                    return None
                return await self._shortened(branch)
        return None

    async def _may_stand(self, mention: Mention, successor: Successor) -> bool:
        """Only a proof takes the place of a lemma."""
        name = successor.name
        if successor == _DROPPED or successor.origin is Origin.SEARCH:
            return True
        if successor.origin is Origin.SPELLING and mention.allows_definition(name):
            return True
        if await self._successors.proofs_among([name], await self._goal_at(mention)):
            return True
        similar = [each.name for each in await self._successors.similar(mention.name)]
        return name in similar and mention.allows_definition(name)

    async def _shortened(self, branch: _Branch) -> _Branch:
        """The project's theorems come with their full names, which the author may not write."""
        mention, successor = branch.choices[-1].mention, branch.choices[-1].successor
        parts = successor.name.split(".")
        least = 1 if mention.is_field else mention.written.count(".") + 1
        for count in range(least, len(parts)) if successor.origin is Origin.PROJECT else ():
            for text in mention.texts_with(".".join(parts[-count:])):
                if len(text) < len(branch.script.text):
                    short = await self._run(text)
                    if short.probe.parsed and short.unchecked == branch.script.unchecked:
                        return _Branch(short, branch.choices, branch.cost)
        return branch

    async def _is_justified(self, branch: _Branch) -> bool:
        """Lean accepts any lemma where none is needed, so a doubted one must make a difference."""
        for choices in _doubted(branch):
            for choice in choices:
                if await self._is_needed(branch.script, choice):
                    break
            else:
                return False
        return True

    async def _is_needed(self, script: Script, choice: _Choice) -> bool:
        if choice.mention.proof_term:
            return True
        for text in _without(script, choice.mention.whole.start):
            other = await self._run(text)
            if other.probe.parsed and other.unchecked <= script.unchecked:
                return False
        return True


def _earlier(branch: _Branch, mention: Mention) -> Successor | None:
    word = names.last_part(mention.name)
    return next((each.successor for each in branch.choices if each.word == word), None)


def _texts(mention: Mention, successor: Successor) -> Iterator[str]:
    script = mention.script
    if successor != _DROPPED:
        yield from mention.texts_with(successor.name)
    elif mention.argument and (step := script.step_around(mention.argument)):
        before = script.text[step.span.start : mention.argument.start].rpartition("[")[0]
        if not before.rstrip().endswith(("rw", "rwa", "rewrite")):
            yield script.without_argument(mention.argument)


def _has_passed(branch: _Branch) -> bool:
    """Whether Lean has accepted the argument, term or step that has the last new name."""
    mention, successor = branch.choices[-1].mention, branch.choices[-1].successor
    old, new = mention.script, branch.script
    if not new.errors:
        return True
    if successor.origin is Origin.SPELLING:
        return is_progress(old, new)
    step = old.step_around(mention.whole)
    around = mention.argument or mention.proof_term or (step.span if step else None)
    return around is not None and new.unchecked < len(old.text) - around.stop


def _meets_another_name(branch: _Branch) -> bool:
    """A field that is unknown only because of the new name, as in `(new x).mp`, does not count."""
    mention, script = branch.choices[-1].mention, branch.script
    if not script.errors or names.unknown_name((error := script.errors[0]).message) is None:
        return False
    if branch.choices[-1].successor == _DROPPED:
        return True
    if any("ismatch" in e.message and e.span.start == mention.whole.start for e in script.errors):
        return False
    stop = mention.whole.stop + len(script.text) - len(mention.script.text)
    if error.span.stop <= mention.whole.start:
        return True
    between = script.text[stop : error.span.start]
    is_own_field = between.endswith(".") and (
        not between.strip(".0123456789") or between.count(")") > between.count("(")
    )
    return error.span.start > stop and not (is_own_field and between[-2:-1] in ")0123456789")


def _is_settled(branch: _Branch) -> bool:
    """No error is left, or none in the blocks of the new names, and no mention of an old one."""
    script = branch.script
    if not script.errors:
        return True
    rest = script.text[len(script.text) - script.unchecked :]
    for choice in branch.choices:
        old = choice.mention.script
        step = old.step_around(choice.mention.whole)
        end = step.block.owner if step else choice.mention.proof_term
        if end is None or script.unchecked >= len(old.text) - end.stop or choice.word in rest:
            return False
    return True


def _doubted(branch: _Branch) -> list[list[_Choice]]:
    """By successor. A theorem of the project that completes the script is never doubted."""
    origins = [Origin.SELECTION, Origin.PROJECT] if branch.script.errors else [Origin.SELECTION]
    return [
        [choice for choice in branch.choices if choice.successor == successor]
        for successor in dict.fromkeys(choice.successor for choice in branch.choices)
        if successor.origin in origins
    ]


def _without(script: Script, place: int) -> Iterator[str]:
    """Without the argument at this place, and without its step."""
    at = Span(place, place)
    if around := [span for span in script.probe.arguments if span.holds(at)]:
        yield script.without_argument(around[-1])
    step = script.step_around(at)
    if step and (text := script.without_steps(step.block, step.index, step.index)):
        yield text
