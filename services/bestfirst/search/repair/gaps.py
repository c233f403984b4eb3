"""Puts a `sorry` in the place of what fails in a script, and later a proof in the place of that."""

import re
import textwrap
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise

from bestfirst.core.contracts.probe import Block, Message, Span
from bestfirst.core.lean_style import Style
from bestfirst.search.repair.script import COMMENT, Script, Step, replace_block

_TERM = re.compile(r"exact ((?:(?!<;>|;|--).)+)")
_WORD = re.compile(r"[\w'.]+")
_LIST = r"\[([^\[\]]*)\]"


def term_gap(script: Script, span: Span) -> str:
    before, after = script.text[: span.start].rstrip(), script.text[span.stop :]
    ends = re.match(r" *([,)⟩]|--|\n|\Z)", after)
    is_whole = (not before or before.endswith((":=", "=>", ",", "⟨", "(", "from"))) and ends
    comments = "".join(f"{found}\n" for found in COMMENT.findall(script.tactics(span)))
    gap = "by\n" + textwrap.indent(f"{comments}sorry", "  ") if comments else "by sorry"
    return script.replaced(span, gap if is_whole else f"({gap})")


def term_around(script: Script, span: Span, step: Step | None) -> Span | None:
    """The smallest proof term around the span, if that is a real part of the step."""
    owners = {block.owner for block in script.probe.blocks}
    terms = [
        term
        for term in script.probe.terms
        if term.holds(span) and term not in owners and script.at(term).strip("()") != "by sorry"
        if step is None
        or (step.span.holds(term) and script.at(step.span) != f"exact {script.at(term)}")
        if not any(argument.holds(term) for argument in script.probe.arguments)
    ]
    return min(terms, key=lambda term: term.stop - term.start, default=None)


def with_goals_closed(script: Script, block: Block, error: Message) -> str:
    count = max(error.message.count("⊢ "), 1)
    focused = count > 1 or script.at(block.steps[-1]).startswith("·")
    return script.with_step_after(block, "\n".join(["· sorry" if focused else "sorry"] * count))


def with_rewrite_split(script: Script, error: Message) -> str | None:
    """The rules of an `rw` that work become a step of their own."""
    step = script.step_of(error)
    found = step and re.fullmatch(r"(e?rwa?) \[(.*)\]((?: at [^;<]*)?)", script.at(step.span), re.S)
    if not (step and found):
        return None
    failing = [
        a for a in script.probe.arguments if step.span.holds(a) and a.stop > error.span.start
    ]
    done = script.text[step.span.start + found.start(2) : failing[0].start] if failing else ""
    if not done.strip():
        return None
    first = f"{found[1].removesuffix('a')} [{' '.join(done.split()).rstrip(',')}]{found[3]}"
    rest = " ".join(script.text[failing[0].start : step.span.stop].split())
    return script.with_steps_replaced(
        step.block, step.index, step.index, f"{first}\n{found[1]} [{rest}"
    )


def step_gap(script: Script, step: Step, last: int) -> str:
    focused = script.at(step.span).startswith("·")
    return script.with_steps_replaced(
        step.block, step.index, last, "· sorry" if focused else "sorry"
    )


def filled(script: Script, proofs: dict[Span, str], style: Style, margin: int) -> str:
    """`margin` is the indentation of the script's first line."""
    text = script.text
    for span in sorted(proofs, reverse=True):
        proof, step = proofs[span], script.step_around(span)
        is_step = step is not None and step.span == span
        alone = step is not None and len(step.block.steps) == 1
        if step and is_step and "\n" in proof and (earlier := _steps_on_line(script, step, proofs)):
            proof = "\n".join([*map(script.at, earlier), proof])
            span, alone = Span(earlier[0].start, span.stop), True
        before, after = text[: span.start], text[span.stop :]
        lines, line = proof.split("\n"), before.rpartition("\n")[2]
        column = script.column(step.block.steps[0].start if step else span.start)
        term = _TERM.fullmatch(proof)
        opens = (
            alone and before.endswith(("by ", "=> ")) and not after.partition("\n")[0].strip(" )⟩")
        )
        if not is_step:  # an operand of `<;>`
            text = replace_block(text, span, _parenthesised(proof), len(line))
        elif alone and term and _is_bracketed_word(before, term[1], after):
            text = before.removesuffix("(by ") + term[1] + after.removeprefix(")")
        elif alone and term and before.endswith("by "):
            text = before.removesuffix("by ") + term[1] + after
        elif opens and (len(lines) > 1 or len(line + proof) > style.width):
            depth = style.indent + (
                len(line) - len(line.lstrip(" ·")) if "\n" in before else margin
            )
            block = textwrap.indent("\n".join(style.fit(lines, depth)), " " * depth)
            text = f"{before.rstrip(' ')}\n{block}{after}"
        else:
            text = replace_block(text, span, "\n".join(style.fit(lines, column)), column)
    return text


def _steps_on_line(script: Script, step: Step, gaps: Collection[Span]) -> list[Span]:
    """The steps before the last one of a block such as `a; b; sorry`, if they have no gap."""
    *earlier, last = steps = step.block.steps
    whole = Span(steps[0].start, last.stop)
    joins = {script.text[a.stop : b.start].strip() for a, b in pairwise(steps)}
    is_one_line = joins == {";"} and "\n" not in script.at(whole)
    return earlier if is_one_line and [gap for gap in gaps if whole.holds(gap)] == [last] else []


def _is_bracketed_word(before: str, term: str, after: str) -> bool:
    return bool(re.search(r"\s\(by \Z", before) and _WORD.fullmatch(term) and after[:1] == ")")


def _parenthesised(proof: str) -> str:
    if "\n" not in proof and ";" not in proof:
        return proof
    return "(" + proof.replace("\n", "\n ") + ")"


def tidier_versions(text: str, original: str) -> Iterator[str]:
    """One change each. A seam between the author's steps and new ones may close."""
    known = {line.strip() for line in original.split("\n")}
    spare = Counter(COMMENT.findall(text)) - Counter(COMMENT.findall(original))
    for comment in spare:
        yield re.sub(rf"{re.escape(comment)}\n *", "", text, count=1)
    pairs = (
        rf"(?m)^(?=(.*?\b(rw|simp|simp only) ){_LIST}(.*)\n *((rwa?|simp|simp only) {_LIST}\4)$)"
    )
    for found in re.finditer(pairs, text):
        head, word, first, tail, second, other, more = found.groups()
        is_new = f"{head}[{first}]{tail}".strip() not in known or second not in known
        if is_new and (word == "rw") == other.startswith("rw"):
            items = [*first.split(", "), *more.split(", ")]
            joined = ", ".join(items if word == "rw" else dict.fromkeys(items))
            name = other if word == "rw" or other == "simp" else word
            merged = f"{head.removesuffix(f'{word} ')}{name} [{joined}]{tail}"
            yield text[: found.start()] + merged + text[found.end(5) :]
    for found in re.finditer(rf"(?m)^[ ·]*((?:simp|simp_all|grind)(?: only)?) {_LIST}.*", text):
        items = found[2].split(", ")
        for item in items if not any(found[0].strip() in line for line in known) else ():
            if item not in original:
                kept = ", ".join(other for other in items if other != item)
                shorter = f" [{kept}]" if kept else ""
                yield text[: found.end(1)] + shorter + text[found.end(2) + 1 :]
    for found in re.finditer(r"(\| \S+) =>\n *rename_i ([^\n]*)", text):
        if found[0].split("\n")[1].strip() not in known:
            for count in range(4):
                head = f"{found[1]} {'_ ' * count}{found[2]} =>"
                yield text[: found.start()] + head + text[found.end() :]
