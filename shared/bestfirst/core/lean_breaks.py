"""Chooses where a long line of Lean breaks: at its loosest operators, as far out as it can."""

import re
from collections.abc import Iterator

STATEMENT = re.compile(r"[ ·]*(\w+ )?(theorem|lemma|def|have|suffices)\b")
_OPEN, _CLOSE = "([{⟨⦃", ")]}⟩⦄"
_BINDER = re.compile(r" +(\[|[({][^():]+ : )")
_KEPT_TOGETHER = re.compile(r"[←·|¬]|. (:=|:|by|with|=>|<;>)( |$)| ")
_SHORT_GROUP = re.compile(r"\([^()]{1,24}\)|⟨[^⟨⟩]{1,24}⟩")
_LEADS = (":", "fun", "∀", "∃", "if", "only")  # these stay with what follows them
# What a break after these words costs. One inside an application costs most.
_LOOSEST_FIRST = [":= by <;>", "↔ →", ", ∨ ∧", "= ≠ ≤ < ≥ >", "+ - ++ *", "=> then"]
_AFTER = {word: cost for cost, words in enumerate(_LOOSEST_FIRST, 1) for word in words.split()}
_KEYWORD = re.compile(r" (else|at) ")
_AT_COLON, _AT_BINDER, _BEFORE_KEYWORD, _IN_APPLICATION = 0, 2, 5, 7
_EACH_BRACKET, _EACH_LINE, _IN_SHORT_GROUP, _SHORT_LINE, _TOO_LONG = 3, 2, 12, 4, 100
_SHORTEST_LINE = 16


def pieces(line: str, indent: int, room: int) -> list[str]:
    """The cheapest split, if each further piece gets that indent. Earlier pieces are filled first.

    A last piece that follows a `by` is a block of its own, and may still be too long.
    """
    margin = len(line) - len(line.lstrip(" ·"))
    costs = {at: cost + _EACH_LINE for at, cost in _blanks(line) if at > max(margin, indent)}
    for group in _SHORT_GROUP.finditer(line):
        costs |= {at: costs[at] + _IN_SHORT_GROUP for at in range(*group.span()) if at in costs}
    ends = [*costs, len(line)]
    best = {len(line): (0, 0)}  # the cost of the text after a blank, and minus its first break
    for index, start in reversed([*enumerate([-1, *costs])]):
        options = []
        for end in ends[index : index + room]:
            length = end if start < 0 else indent + end - start - 1
            excess = 0 if line.endswith(" by", 0, max(start, 0)) else max(length - room, 0)
            is_short = end in costs and end - max(start, margin) < _SHORTEST_LINE
            cost = costs.get(end, 0) + best[end][0] + _SHORT_LINE * is_short
            options.append((cost + (excess and _TOO_LONG + excess), -end))
        best[start] = min(options)
    found, start = [], -1
    while start < len(line):
        found.append(line[start + 1 : (start := -best[start][1])])
    return found


def _blanks(line: str) -> Iterator[tuple[int, int]]:
    """Each blank's place and cost. A block that starts in mid-line has none, since its steps would
    no longer be aligned."""
    depth, block, start = 0, None, 0  # `block` is the depth of such a block
    in_header = bool(STATEMENT.match(line) or _BINDER.match(line))
    for at, character in enumerate(line):
        depth += (character in _OPEN) - (character in _CLOSE)
        if block and (depth < block or (depth == block and character == ",")):
            block = None
        if character != " ":
            continue
        word, start = line[start:at].lstrip(_OPEN), at + 1
        if block is not None or not word:
            continue
        block = depth if word == "by" else None
        if word.endswith(","):
            yield at, _AFTER[","] + _EACH_BRACKET * abs(depth)
        elif block or _KEPT_TOGETHER.match(line, at - 1):
            continue
        elif in_header and not depth and (word == ":" or _BINDER.match(line, at)):
            in_header = word != ":"
            yield at, _AT_BINDER if in_header else _AT_COLON
        elif word not in _LEADS:
            cost = _BEFORE_KEYWORD if _KEYWORD.match(line, at) else _IN_APPLICATION
            yield at, _AFTER.get(word, cost) + _EACH_BRACKET * abs(depth)
