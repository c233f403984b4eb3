"""What the tools tell an agent: the outcome, and what to do next."""

from bestfirst.apps import report
from bestfirst.core.contracts.jobs import NO_HOLES, NOT_SELECTED, Hole, HoleStatus, Job, JobStatus
from bestfirst.core.contracts.verifier import Verification
from bestfirst.core.contracts.wire import Diagnostic, Trust
from bestfirst.core.tools import wording

BUILD_FIRST = (
    "What this imports has changed, or was never built. Call `build` with the file's path, "
    "or run `lake build`."
)
_MOST_HOLES = 20
_MOST_ERRORS = 5
_LONGEST_TEXT = 1500
_LONGEST_RESULT = 4000  # a longer file is not repeated


def about_job(job: Job, *, written: str | None, has_path: bool) -> str:
    """`written` says what became of proofs that were to go into a file."""
    if not job.status.finished:
        now = report.progress([hole.status for hole in job.holes], job.usage.tactics)
        return f'Still working. {now}. Call `wait` with job="{job.id}", or `cancel`.'
    if job.detail == NO_HOLES:
        return "Nothing to do: there is no `sorry`. `verify` checks a finished text."
    if job.status is JobStatus.INVALID:
        advice = "Mend that, or choose declarations with `only`, and call again."
        return "\n".join([f"invalid: {job.detail}", *_errors(job.diagnostics), advice])
    # A hole that was chosen and cannot be searched is still left.
    holes = [hole for hole in job.holes if hole.reason != NOT_SELECTED]
    is_conditional = job.status is JobStatus.NOT_PROVED and holes and all(h.proof for h in holes)
    head = "conditional" if is_conditional and any(h.rests_on for h in holes) else job.status
    parts = [f"{head}. {job.detail or ''}".strip(), *map(_about_hole, holes[:_MOST_HOLES])]
    parts += _more(holes)
    if written:
        parts.append(written)
    elif any(hole.proof for hole in holes) and has_path:
        parts.append("The file is unchanged. Call again with write=true to put them in.")
    elif any(hole.proof for hole in holes) and len(job.result or "") <= _LONGEST_RESULT:
        parts.append(f"The text with these proofs:\n```lean\n{job.result}\n```")
    return "\n\n".join([*parts, *_caveats(job.warnings, job.setup)])


def _about_hole(hole: Hole) -> str:
    parts = [f"Line {hole.line}, {hole.name}: {report.verdict(hole)}"]
    if hole.repair and hole.repair.replacement:
        parts.append(report.indented(report.details(hole)))
    elif hole.proof:
        parts.append(report.indented("\n\n".join([*hole.lemmas, hole.proof])))
    elif hole.status is HoleStatus.NOT_PROVED and not hole.counterexample:
        partial_proof = hole.partial_proof and hole.partial_proof[:_LONGEST_TEXT]
        goals = [wording.goal(goal) for goal in hole.open_goals[:1]]
        parts.append(report.dead_end(goals, partial_proof, hole.open_steps))
        parts.append("Next: write the key steps with `sorry` for the rest, or give more `seconds`.")
    return "\n".join(filter(None, parts))


def about_counterexamples(job: Job) -> str:
    if job.status not in (JobStatus.PROVED, JobStatus.NOT_PROVED):
        return about_job(job, written=None, has_path=False)
    holes = [hole for hole in job.holes if hole.reason != NOT_SELECTED]
    is_tested = bool(job.setup and job.setup.refutes)
    lines = [
        f"Line {hole.line}, {hole.name}: {_test_of(hole, is_tested=is_tested)}"
        for hole in holes[:_MOST_HOLES]
    ]
    return "\n".join([*lines, *_more(holes), *_caveats(job.warnings, job.setup)])


def _test_of(hole: Hole, *, is_tested: bool) -> str:
    if hole.status is HoleStatus.REFUTED:
        return f"False for {hole.counterexample}"
    if hole.status is HoleStatus.PROVED:
        return "None: it is true, and `prove` gives its proof."
    if hole.status is HoleStatus.CONDITIONAL:
        return f"Not known: it follows from a `sorry` in {', '.join(hole.rests_on)}."
    if hole.counterexample:
        return report.verdict(hole)
    if hole.status is HoleStatus.SKIPPED:
        return f"Not tested. {hole.reason}"
    if not is_tested:
        return "Not tested: this backend cannot look for counterexamples."
    return "None was found, which does not show that it is true."


def about_verification(found: Verification) -> str:
    if found.valid:
        parts = [f"valid. Axioms: {', '.join(found.axioms) or 'none'}."]
    else:
        advice = "`prove` fills a `sorry`, and mends a broken proof."
        parts = [f"not valid: {found.reason}", *_errors(found.diagnostics), advice]
    setup = found.setup or Trust(lean=found.lean, check=found.check)
    bugs = [setup.kernel_bugs] if found.valid and setup.kernel_bugs else []
    return "\n".join([*parts, *_caveats(found.warnings, setup), *bugs])


def _caveats(warnings: list[str], setup: Trust | None) -> list[str]:
    lines = [f"Warning: {warning}" for warning in warnings] + (setup.notices if setup else [])
    return ["\n".join(lines)] if lines else []


def _more(holes: list[Hole]) -> list[str]:
    return [f"And {len(holes) - _MOST_HOLES} more holes."] if holes[_MOST_HOLES:] else []


def _errors(diagnostics: list[Diagnostic]) -> list[str]:
    errors = [each for each in diagnostics if each.severity == "error"][:_MOST_ERRORS]
    return [f"Line {each.line}: {wording.message(each.message)}" for each in errors]
