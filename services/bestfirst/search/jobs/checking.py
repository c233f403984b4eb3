"""Puts a job's proofs through the final check, and writes the verdicts into its report."""

import asyncio
import time
from collections.abc import Mapping, Sequence

from bestfirst.core.contracts.jobs import Hole, HoleStatus, Report
from bestfirst.core.contracts.verifier import (
    BrokenProof,
    Checked,
    OpenHole,
    Source,
    Verdict,
    Verifier,
)
from bestfirst.search.agent.insertion import Insertions
from bestfirst.search.jobs.verdicts import apply_verdict, withdraw_steps
from bestfirst.search.lifting.above import Lifter

_POLL_SECONDS = 0.25
_QUIET_SECONDS = 2  # with no new proof, after which an early check is worth its time
_LONGEST_DELAY_SECONDS = 30  # for which a found proof waits while others keep coming
_PAUSE_FACTOR = 5  # early checks take at most a fifth of the time between them


class JobCheck:
    def __init__(
        self,
        verifier: Verifier,
        report: Report,
        holes: Sequence[OpenHole],
        broken: Mapping[int, BrokenProof],
    ) -> None:
        self._verifier = verifier
        self._report = report
        self._holes = holes
        self._broken = broken

    async def check_all(self, source: Source) -> tuple[Checked, list[int]]:
        """Also gives the holes at which another proof might pass."""
        report, proofs = self._report, self._proofs()
        checked = await self._check(source, proofs)
        report.result, report.result_with_sorries = checked.text, checked.with_sorries
        report.warnings += [found for found in checked.warnings if found not in report.warnings]
        verdicts = {index: checked.verdicts[index] for index in proofs}
        for index, verdict in verdicts.items():
            apply_verdict(verdict, report.holes[index])
        return checked, [at for at, each in verdicts.items() if each.rejected and not each.final]

    async def lift_lemmas(self, source: Source, inline: Checked) -> None:
        added = self._insertions(source, proofs := self._proofs())
        holes = [added.hole(each) for each in self._holes]
        lifter = Lifter(self._verifier, added.source, holes, added.broken(self._broken))
        await lifter.lift(self._report, proofs, inline)

    async def _check(self, source: Source, proofs: Mapping[int, str]) -> Checked:
        """With the declarations that the proofs need. Those of a refused proof are taken out."""
        refused: dict[int, Verdict] = {}
        while True:
            kept = {at: proof for at, proof in proofs.items() if at not in refused}
            added = self._insertions(source, kept)
            checked = await self._verifier.check(
                added.source, kept, masked=added.broken(self._broken)
            )
            needing = [at for at in kept if self._report.holes[at].lemmas]
            failed = {at: checked.verdicts[at] for at in needing if checked.verdicts[at].rejected}
            if needing and not failed and (fault := await self._harm(source, added.source)):
                failed = dict.fromkeys(needing, Verdict(rejected=fault))
            if not failed:
                checked.verdicts |= refused
                return checked
            refused |= failed

    async def _harm(self, source: Source, longer: Source) -> str | None:
        """Why the added declarations cannot stay: the rest of the file must read as it did."""
        before, after = await self._verifier.open(source), await self._verifier.open(longer)
        errors = [sum(each.severity == "error" for each in o.diagnostics) for o in (before, after)]
        if errors[1] > errors[0]:
            return "Lean rejects its lemmas, or the file with them"
        goals = [[[*hole.keys.values()] for hole in each.holes] for each in (before, after)]
        return None if goals[0] == goals[1] else "its lemmas change a statement's meaning"

    def _insertions(self, source: Source, proofs: Mapping[int, str]) -> Insertions:
        needs = [
            (self._holes[at].command_line or 1, self._report.holes[at].lemmas) for at in proofs
        ]
        return Insertions(source, [each for each in needs if each[1]])

    async def check_partial_proofs(self, source: Source) -> None:
        holes = self._report.holes
        proofs = {at: hole.partial_proof for at, hole in enumerate(holes) if hole.partial_proof}
        if proofs:
            checked = await self._verifier.check(source, proofs, partial=True)
            for index in proofs:
                if reason := checked.verdicts[index].rejected:
                    withdraw_steps(holes[index], f"The final check refused it: {reason}")

    async def check_early(self, source: Source) -> bool:
        """Runs beside the search, so that a hard hole does not hold back the others' proofs."""
        tried: dict[int, str] = {}
        while True:
            tried = await self._new_proofs(tried)
            start = time.monotonic()
            await self._publish(source, tried)
            await asyncio.sleep(_PAUSE_FACTOR * (time.monotonic() - start))

    async def _new_proofs(self, tried: dict[int, str]) -> dict[int, str]:
        """Waits until there are some, and no more seem to be coming soon."""
        seen, first, last = tried, 0.0, 0.0
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            now, proofs = time.monotonic(), self._proofs()
            if proofs != seen:
                seen, first, last = proofs, first or now, now
            if first and (now - last > _QUIET_SECONDS or now - first > _LONGEST_DELAY_SECONDS):
                return proofs

    async def _publish(self, source: Source, proofs: dict[int, str]) -> None:
        """A proof that rests on a `sorry` waits, since that theorem may yet be refuted."""
        while proofs:
            checked = await self._check(source, proofs)
            verdicts = {index: checked.verdicts[index] for index in proofs}
            sound = {at: proofs[at] for at, v in verdicts.items() if not (v.rejected or v.rests_on)}
            if sound == proofs:
                self._report.result = checked.text
                self._report.result_with_sorries = checked.with_sorries
                for index, verdict in verdicts.items():
                    apply_verdict(verdict, self._report.holes[index])
                return
            proofs = sound

    def _proofs(self) -> dict[int, str]:
        found = {index: _as_written(hole) for index, hole in enumerate(self._report.holes)}
        return {index: proof for index, proof in found.items() if proof}


def _as_written(hole: Hole) -> str | None:
    if hole.status is HoleStatus.SEARCHING:
        return None
    return hole.proof and ((hole.repair and hole.repair.replacement) or hole.proof)
