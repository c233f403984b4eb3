"""What the tools tell an agent: the outcome, and what to do next."""

import textwrap

from bestfirst.core.contracts.jobs import NO_HOLES, Hole, HoleStatus, Job, JobStatus
from bestfirst.core.contracts.sessions import RunResult
from bestfirst.core.contracts.verifier import Verification
from bestfirst.core.contracts.wire import Diagnostic

_MOST_HOLES = 20
_MOST_ERRORS = 5
_LONGEST_TEXT = 1500
_LONGEST_RESULT = 4000  # a longer file is not repeated


def about_job(job: Job, *, written: bool, has_path: bool) -> str:
    if not job.status.finished:
        found = sum(hole.status is HoleStatus.FOUND for hole in job.holes)
        return (
            f"Still working: {found} of {len(job.holes)} proofs found. "
            f'Call `wait` with job="{job.id}", or `cancel`.'
        )
    if job.detail == NO_HOLES:
        return "Nothing to do: there is no `sorry`. `verify` checks a finished text."
    if job.status is JobStatus.INVALID:
        advice = "Mend that, or choose declarations with `only`, and call again."
        return "\n".join([f"invalid: {job.detail}", *_errors(job.diagnostics), advice])
    holes = [hole for hole in job.holes if hole.status is not HoleStatus.SKIPPED]
    parts = [f"{job.status}. {job.detail or ''}".strip(), *map(_about_hole, holes[:_MOST_HOLES])]
    parts += [f"And {len(holes) - _MOST_HOLES} more holes."] if holes[_MOST_HOLES:] else []
    if written:
        parts.append("The file now has these proofs.")
    elif any(hole.proof for hole in holes) and has_path:
        parts.append("The file is unchanged. Call again with write=true to put them in.")
    elif any(hole.proof for hole in holes) and len(job.result or "") <= _LONGEST_RESULT:
        parts.append(f"The text with these proofs:\n```lean\n{job.result}\n```")
    return "\n\n".join(parts)


def _about_hole(hole: Hole) -> str:
    head = f"Line {hole.line}, {hole.name}: {hole.status}."
    if hole.proof:
        proof = (hole.repair and hole.repair.replacement) or hole.proof
        return f"{head} {hole.reason or ''}".rstrip() + f"\n{textwrap.indent(proof, '  ')}"
    if hole.counterexample:
        what = "the statement" if hole.status is HoleStatus.REFUTED else "the steps before it"
        return f"{head} It is false for {hole.counterexample}. Change {what}."
    parts = [f"{head} {hole.reason}"]
    parts += [f"Closest goal:\n{_block(goal)}" for goal in hole.open_goals[:1]]
    parts += [f"Proven so far:\n{_block(hole.partial_proof)}"] if hole.partial_proof else []
    parts.append("Next: write the key steps, leave `sorry` for the rest, and call `prove` again.")
    return "\n".join(parts)


def about_counterexamples(job: Job) -> str:
    if job.status not in (JobStatus.PROVED, JobStatus.NOT_PROVED):
        return about_job(job, written=False, has_path=False)
    outcomes = {True: "None: it is true, and `prove` gives its proof.", False: "None was found."}
    return "\n".join(
        f"Line {hole.line}, {hole.name}: "
        + (
            f"False for {hole.counterexample}"
            if hole.counterexample
            else outcomes[bool(hole.proof)]
        )
        for hole in job.holes[:_MOST_HOLES]
        if hole.status is not HoleStatus.SKIPPED
    )


def about_verification(found: Verification) -> str:
    if found.valid:
        return f"valid. Axioms: {', '.join(found.axioms) or 'none'}."
    advice = "`prove` fills a `sorry`, and mends a broken proof."
    return "\n".join([f"not valid: {found.reason}", *_errors(found.diagnostics), advice])


def about_tactic(tactic: str, result: RunResult) -> str:
    outcome = "closes the goal" if result.outcome == "closed" else result.outcome
    more = result.goal or result.error
    return f"`{result.tactic or tactic}`: {outcome}" + (f"\n{_block(more)}" if more else "")


def _errors(diagnostics: list[Diagnostic]) -> list[str]:
    errors = [each for each in diagnostics if each.severity == "error"][:_MOST_ERRORS]
    return [f"Line {each.line}: {each.message[:_LONGEST_TEXT]}" for each in errors]


def _block(text: str) -> str:
    return textwrap.indent(text[:_LONGEST_TEXT], "  ")
