"""Writes the final check's verdicts into a job's report."""

from collections.abc import Sequence

from bestfirst.core.contracts.jobs import Hole, HoleStatus, JobStatus, Report, StepStatus
from bestfirst.core.contracts.verifier import Checked, OpenHole, Verdict


def apply_verdict(verdict: Verdict, hole: Hole) -> None:
    if verdict.rejected:
        hole.status, hole.proof, hole.found_by = HoleStatus.NOT_PROVED, None, []
        hole.reason = f"The final check refused the proof that was found: {verdict.rejected}"
        hole.lemmas = []
        withdraw_steps(hole, hole.reason)
    else:
        hole.status = HoleStatus.CONDITIONAL if verdict.rests_on else HoleStatus.PROVED
        hole.axioms, hole.rests_on = verdict.axioms, verdict.rests_on
        hole.reason = _condition(verdict)


def withdraw_steps(hole: Hole, reason: str) -> None:
    hole.partial_proof = None
    if hole.repair:
        hole.repair.replacement = None
    for step in hole.plan:
        if step.status is StepStatus.PROVEN:
            step.status, step.reason = StepStatus.DROPPED, reason
            step.proof, step.used = None, False


def conclude(
    report: Report, opened: Sequence[OpenHole], checked: Checked, *, whole_file: bool
) -> JobStatus:
    """A `sorry` that Lean does not use is not counted, if its command passes the check."""
    finished = True
    for index, (hole, place) in enumerate(zip(report.holes, opened, strict=True)):
        verdict = checked.verdicts.get(index)
        if hole.proof and verdict and verdict.section_warning:
            report.warnings.append(f"Line {hole.line}: {verdict.section_warning}")
        if not (place.unused and verdict):
            finished &= hole.status is HoleStatus.PROVED or not place.selected
        elif place.selected and (fault := verdict.rejected or _condition(verdict)):
            hole.reason = f"{hole.reason} Its command does not pass. {fault}"
            finished = False
    if finished and whole_file and checked.error:
        report.detail = f"With its holes filled, Lean rejects the input: {checked.error.summary}"
        report.diagnostics.append(checked.error)
        return JobStatus.INVALID
    return JobStatus.PROVED if finished else JobStatus.NOT_PROVED


def _condition(verdict: Verdict) -> str | None:
    if not verdict.rests_on:
        return None
    names = ", ".join(verdict.rests_on)
    return f"It rests on a `sorry` in {names}. {verdict.concealed or ''}".strip()
