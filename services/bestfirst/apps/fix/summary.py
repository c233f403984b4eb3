"""What a run has changed and left: for the terminal's end, and in Markdown for a pull request."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bestfirst.apps import report
from bestfirst.apps.fix.results import FileResult
from bestfirst.core.contracts.jobs import NOT_SELECTED, HoleStatus


def left(results: Sequence[FileResult]) -> Iterator[tuple[str, str]]:
    """Each place, with its fault. The files that most others import come first."""
    for result in sorted(results, key=lambda each: -each.importers):
        holes = [h for h in result.job.holes if not h.proof and h.reason != NOT_SELECTED]
        for hole in holes:
            yield f"{result.name}:{hole.line}:{hole.column}", f"{hole.name}: {report.outcome(hole)}"
        others = [
            error
            for error in result.errors_left
            if not any(hole.line <= error.line <= hole.end_line for hole in holes)
            if not any(hole.repair and hole.repair.error == error.message for hole in holes)
        ]
        for error in others:
            yield f"{result.name}:{error.line}:{error.column}", error.message.partition("\n")[0]
        if fault := result.why_unsaved or (not (holes or others) and result.job.detail):
            yield result.name, fault.partition("\n")[0]


def changed_statements(results: Sequence[FileResult]) -> list[str]:
    edits = [edit for result in results for edit in result.edits if edit.changes_statement]
    return list(dict.fromkeys(edit.declaration or "an example" for edit in edits))


def markdown(results: Sequence[FileResult]) -> str:
    kept = [each for each in results if not each.why_unsaved]
    holes = [(r, h) for r in kept for h in r.job.holes if h.status is HoleStatus.PROVED]
    counts = Counter(report.outcome(hole) for _, hole in holes)
    edits = [(result, edit) for result in kept for edit in result.edits]
    faults = list(left(results))
    head = (
        f"Proofs filled: {counts['filled']}. Proofs repaired: {counts['repaired']}. "
        f"Edits outside proofs: {len(edits)}. Left: {len(faults)}."
    )
    sections = {
        "Left, by what they hold up": [
            f"{_code(place)}: {_code(fault)}" for place, fault in faults
        ],
        "Statements and definitions whose text changed": [*map(_code, changed_statements(kept))],
        "Edits outside proofs": [
            f"{_code(f'{result.name}:{edit.line}')}: {_code(report.change(edit))}. {edit.reason}"
            for result, edit in edits
        ],
        "Proofs": [
            f"{_code(f'{result.name}:{hole.line}')}: {_code(hole.name)} {report.outcome(hole)}"
            for result, hole in holes
        ],
        "Warnings": [
            f"{_code(result.name)}: {_code(warning)}"
            for result in results
            for warning in result.warnings
        ],
    }
    setups = [result.job.setup for result in results if result.job.setup]
    notices = dict.fromkeys(notice for setup in setups for notice in setup.notices)
    parts = [
        f"### {title}\n\n" + "\n".join(f"- {line}" for line in lines)
        for title, lines in sections.items()
        if lines
    ]
    return "\n\n".join(["## bestfirst", head, *parts, *notices]) + "\n"


def _code(text: str) -> str:
    """Users' text stays text, whatever backticks it has."""
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return (
        f"{fence} {' '.join(text.split())} {fence}"
        if "`" in text
        else f"`{' '.join(text.split())}`"
    )
