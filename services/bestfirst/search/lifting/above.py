"""Puts the lemmas of a job's checked proofs above their theorems, if the final check agrees.

The lemmas go into a copy of the text as theorems with holes. So they are checked as any hole is.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bestfirst.core.contracts.jobs import HoleStatus, Report
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    OpenHole,
    Source,
    State,
    Verifier,
)
from bestfirst.core.lean_style import Style
from bestfirst.search.agent.insertion import first_line
from bestfirst.search.lifting.lemmas import InnerLemma, inner_lemmas
from bestfirst.search.lifting.writing import Lifted, Namer, lifted

_BOM = "\ufeff"


@dataclass(frozen=True)
class _Move:
    line: int  # above which the lemmas go
    lemmas: list[InnerLemma]
    names: list[str]


class Lifter:
    def __init__(
        self,
        verifier: Verifier,
        source: Source,
        holes: Sequence[OpenHole],
        broken: Mapping[int, BrokenProof],
    ) -> None:
        self._verifier = verifier
        self._source = source
        self._holes = holes
        self._broken = broken
        self._namer = Namer(source.text)
        self._style = Style.of(source.text)
        self._lines = source.text.removeprefix(_BOM).split("\n")

    async def lift(self, report: Report, proofs: Mapping[int, str], inline: Checked) -> None:
        """`proofs` are those of the `inline` text. Where lifting fails, that text stays."""
        moves = await self._moves(report, proofs)
        plain: set[int] = set()
        while moves:
            texts = {
                at: lifted(proofs[at], m.lemmas, m.names, self._namer.keyword, plainly=at in plain)
                for at, m in moves.items()
            }
            checked, failed = await self._check(moves, texts, proofs, inline)
            if checked and not failed:
                report.result, report.result_with_sorries = checked.text, checked.with_sorries
                for at, text in texts.items():
                    report.holes[at].proof = text.proof
                    report.holes[at].lemmas = list(
                        map(self._declaration, text.statements, text.bodies)
                    )
                return
            moves = {at: move for at, move in moves.items() if at not in failed & plain}
            plain |= failed

    async def _moves(self, report: Report, proofs: Mapping[int, str]) -> dict[int, _Move]:
        moves = {}
        for at, proof in proofs.items():
            hole = self._holes[at]
            is_plain = at not in self._broken and len(hole.goals) == 1 and not hole.needs
            is_plain &= not report.holes[at].lemmas  # a model has put its own there
            if is_plain and hole.command_line and report.holes[at].status is HoleStatus.PROVED:
                state = State(self._source, min(hole.goals))
                if lemmas := await inner_lemmas(self._verifier, state, proof):
                    line = first_line(self._source.text, hole.command_line)
                    names = [self._namer.name(each.name, hole.name) for each in lemmas]
                    moves[at] = _Move(line, lemmas, names)
        return moves

    async def _check(
        self,
        moves: Mapping[int, _Move],
        texts: Mapping[int, Lifted],
        proofs: Mapping[int, str],
        inline: Checked,
    ) -> tuple[Checked | None, set[int]]:
        """Also gives the holes whose lifting is at fault."""
        lines, end = list(self._lines), "\r" * ("\r\n" in self._source.text)
        added: dict[int, int] = {}  # the lines for each hole
        for at in sorted(moves, reverse=True):
            stubs = [f"{self._declaration(each, 'sorry')}\n" for each in texts[at].statements]
            new = [line + end for line in "\n".join(stubs).split("\n")]
            lines[moves[at].line - 1 : moves[at].line - 1], added[at] = new, len(new)
        # The holes of the copy, in order: each is an old hole, or one of its lemmas.
        order = [
            ((m.line, 0, at, n), at, n) for at, m in moves.items() for n in range(len(m.names))
        ]
        order += [((hole.line, 1, at, 0), at, -1) for at, hole in enumerate(self._holes)]
        places = [(at, lemma) for _, at, lemma in sorted(order)]
        filled, masked = {}, {}
        for index, (at, lemma) in enumerate(places):
            if at in texts:
                filled[index] = texts[at].proof if lemma < 0 else texts[at].bodies[lemma]
            elif at in proofs:
                filled[index] = proofs[at]
            if lemma < 0 and (broken := self._broken.get(at)):
                shift = sum(
                    count for other, count in added.items() if moves[other].line <= broken.line
                )
                masked[index] = broken.model_copy(update={"line": broken.line + shift})
        mark = _BOM * self._source.text.startswith(_BOM)
        copy = replace(self._source, text=mark + "\n".join(lines))
        if len((await self._verifier.open(copy)).holes) != len(places):
            return None, set(moves)
        checked = await self._verifier.check(copy, filled, masked=masked)
        failed = {
            places[index][0]
            for index, verdict in checked.verdicts.items()
            if index in filled
            if verdict.rejected or verdict.rests_on != inline.verdicts[places[index][0]].rests_on
        }
        is_worse = (checked.error and not inline.error) or checked.warnings[len(inline.warnings) :]
        return checked, (failed & moves.keys()) or (set(moves) if failed or is_worse else set())

    def _declaration(self, statement: str, body: str) -> str:
        style = self._style
        steps = [" " * style.indent + line for line in style.fit(body.split("\n"), style.indent)]
        return "\n".join([*style.fit([f"{statement} := by"], 0), *steps])
