"""Cuts a neighbour's proof into the steps that a search can try, and fits them to a goal."""

import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from bestfirst.core.contracts.probe import Block, Span
from bestfirst.core.lean_text.blocks import Structure
from bestfirst.core.lean_text.tokens import NAME, tokens_of
from bestfirst.search.graph.proof import PENDING
from bestfirst.search.neighbours.index import looks_local
from bestfirst.search.repair.script import COMMENT, as_tactics

_FOCUSES = re.compile(r"·|\.\s|case\b|next\b")
_HAS_CASES = re.compile(r"(?:induction|cases|match|fun_induction|fun_cases)\b")
_BINDS = re.compile(r"\b(?:intro|rintro|ext|funext|rename_i|with|obtain|have|let|fun)\b|[∀∃]")
_LEMMA_LIST = re.compile(r"\b((?:simp|simpa|simp_all|grind)(?: only)? )\[([^\[\]]*)\]")
_MOST_HYPOTHESES = 2  # that are tried in the place of a missing one


@dataclass
class Step:
    tactic: str
    is_first: bool
    is_last: bool  # of its block, so it closed a goal
    then: list[str] = field(default_factory=list)  # what its author did with the goals that it left


def without_comments(proof: str) -> str:
    lines = COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), proof).split("\n")
    return "\n".join(line.rstrip() for line in lines if line.strip())


class Steps:
    def __init__(self, proof: str) -> None:
        self._text = proof
        self._blocks = Structure(tokens_of(proof)).blocks
        self.all = [step for block in self._blocks for step in self._steps_of(block)]
        if not proof.lstrip().startswith("by"):
            self.all.insert(0, Step(as_tactics(proof), is_first=True, is_last=True))

    def _steps_of(self, block: Block) -> Iterator[Step]:
        for at, span in enumerate(block.steps):
            if _FOCUSES.match(self._text, span.start):
                continue
            rest = block.steps[at + 1 :]
            cases = self._inside(span) if _HAS_CASES.match(self._text, span.start) else []
            below = [
                b for s in rest if _FOCUSES.match(self._text, s.start) for b in self._inside(s)
            ]
            then = [each for found in (*cases, *below) for each in self._starts(found.steps)]
            then += (
                self._starts(rest) if rest and not _FOCUSES.match(self._text, rest[0].start) else []
            )
            is_first = block is self._blocks[0] and not at
            yield Step(self._opened(span, cases), is_first, not (rest or cases), then)

    def _inside(self, span: Span) -> list[Block]:
        """The outermost blocks in a step."""
        found: list[Block] = []
        for block in self._blocks:
            if span.holds(block.owner) and span != block.steps[0] and span not in block.steps:
                found += [] if found and found[-1].owner.holds(block.owner) else [block]
        return found

    def _starts(self, steps: Sequence[Span]) -> list[str]:
        """All of these steps, and the first alone."""
        cases = self._inside(steps[0]) if _HAS_CASES.match(self._text, steps[0].start) else []
        return [
            self._opened(Span(steps[0].start, steps[-1].stop), []),
            self._opened(steps[0], cases),
        ]

    def _opened(self, span: Span, cases: Sequence[Block]) -> str:
        """Its text, with the proofs of its cases left open."""
        column = span.start - self._text.rfind("\n", 0, span.start) - 1
        text, done = " " * column, span.start
        for case in cases:
            head = self._text[done : case.steps[0].start].rstrip()
            if head.endswith("=>"):
                text, done = text + head.removesuffix("=>") + PENDING, case.owner.stop
        return textwrap.dedent(text + self._text[done : span.stop]).strip()


def lemmas_in(proof: str) -> list[str]:
    """The global names among the arguments of its `simp`, `rw` and `grind`."""
    arguments = (proof[slice(*span)] for span in Structure(tokens_of(proof)).arguments)
    return [a for a in arguments if NAME.fullmatch(a) and not looks_local(a.partition(".")[0])]


def fitted(tactic: str, names: Collection[str], hypotheses: Sequence[str]) -> list[str]:
    """Its versions that mention no variable which the goal lacks."""

    def missing(text: str) -> set[str]:
        roots = (
            found.partition(".")[0] for found in re.findall(rf"(?<![.\w]){NAME.pattern}", text)
        )
        return {root for root in roots if looks_local(root) and root not in names}

    def pruned(found: re.Match[str]) -> str:
        kept = [each.strip() for each in found[2].split(",") if not missing(each)]
        return f"{found[1]}[{', '.join(kept)}]" if kept else found[1].rstrip()

    if not (absent := missing(tactic)) or _BINDS.search(tactic):
        return [tactic]
    versions = []
    if len(absent) == 1 and (name := min(absent)).startswith(("h", "ih")):
        alike = [h for h in reversed(hypotheses) if ("ih" in h) == name.startswith("ih")]
        versions = [
            re.sub(rf"(?<![.\w]){name}(?![\w'])", h, tactic) for h in alike[:_MOST_HYPOTHESES]
        ]
    shorter = _LEMMA_LIST.sub(pruned, tactic)
    return versions + ([] if missing(shorter) else [shorter])


def relaxed(tactics: str) -> list[str]:
    """Versions that depend less on the goal's form: `only` goes, and `rw` becomes `simp`."""
    free = re.sub(r"\b(simp|simpa|simp_all) only\b", r"\1", tactics)
    rewritten = re.sub(r"\brw \[([^\[\]←]*)\]", r"simp [\1]", free)
    return [each for each in dict.fromkeys([free, rewritten]) if each != tactics]
