"""The score of a run, with its budget. Rows without a verdict are kept apart from the unsolved."""

import math
from collections import Counter, defaultdict
from statistics import fmean

from bestfirst.apps.bench.results import Result
from bestfirst.core.contracts.jobs import JobStatus, Usage
from bestfirst.core.runtime.reports import Chart, page, table

_NOT_SUMMED = ("lean_seconds", "lean_busy", "bottleneck")

Lines = list[tuple[str, object]]


def pass_at(k: int, attempts: int, proved: int) -> float:
    """The chance that k of the attempts, drawn at random, hold a proof."""
    return 1 - math.comb(attempts - proved, k) / math.comb(attempts, k)


def score(rows: list[Result], unreadable: int) -> Lines:
    by_problem = defaultdict(list)
    for row in rows:
        by_problem[row.id].append(row.status)
    order = [JobStatus.PROVED, JobStatus.NOT_PROVED, JobStatus.INVALID]
    best = Counter(
        next((status for status in order if status in seen), JobStatus.ERROR)
        for seen in by_problem.values()
    )
    total, attempts = len(by_problem), min(map(len, by_problem.values()))
    refuted = len({row.id for row in rows if row.counterexample})
    lines: Lines = [
        ("proved", f"{best[JobStatus.PROVED]} of {total} ({best[JobStatus.PROVED] / total:.1%})"),
        ("not proved", f"{best[JobStatus.NOT_PROVED]} ({refuted} refuted)"),
        ("invalid", best[JobStatus.INVALID]),
        ("error", best[JobStatus.ERROR]),
        ("unreadable rows", unreadable),
    ]
    for k in sorted({attempts, *(2**n for n in range(attempts.bit_length()))}):
        chances = [pass_at(k, len(s), s.count(JobStatus.PROVED)) for s in by_problem.values()]
        lines.append((f"pass@{k}", f"{fmean(chances):.1%}"))
    return lines


def budget(rows: list[Result]) -> Lines:
    """Where rows differ, as after a change of model, every value is given."""
    values: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for setup in (row.setup for row in rows if row.setup):
        fields = {
            "lean": setup.lean,
            "policy": setup.policy,
            "planners": " + ".join(setup.planners),
        }
        fields |= setup.budget.model_dump() | setup.search.model_dump()
        for name, value in fields.items():
            values[name]["none" if value in (None, "") else str(value)] = None
    return [(name, ", ".join(seen)) for name, seen in values.items()]


def spent(rows: list[Result]) -> Lines:
    counted = [name for name in Usage.model_fields if name not in _NOT_SUMMED]
    totals = [(name, sum(getattr(row.usage, name) for row in rows)) for name in counted]
    in_lean = sum((Counter(row.usage.lean_seconds) for row in rows), Counter[str]())
    totals += [(f"lean_seconds.{kind}", seconds) for kind, seconds in in_lean.most_common()]
    return [(name, round(total, 1)) for name, total in totals]


def report(title: str, rows: list[Result], unreadable: int) -> str:
    elapsed: defaultdict[str, float] = defaultdict(float)
    solved_at: dict[str, float] = {}
    for row in sorted(rows, key=lambda row: row.attempt):
        elapsed[row.id] += row.usage.seconds
        if row.status is JobStatus.PROVED:
            solved_at.setdefault(row.id, elapsed[row.id])
    longest = max(0.1, *elapsed.values())
    axes = "Seconds of search on a problem", "Problems proved"
    chart = Chart("Proved against time", *axes, longest, max(2, len(elapsed)))
    stairs = [(at, n + up) for n, at in enumerate(sorted(solved_at.values())) for up in (0, 1)]
    chart.line([(0, 0), *stairs, (longest, len(solved_at))])
    parts = [table("Score", score(rows, unreadable)), chart.html()]
    parts += [table("Notices", ((notice,) for notice in notices(rows)))]
    header = "Problem", "Attempt", "Outcome", "Seconds", "Proof, counterexample or reason"
    parts += [table("Every attempt", map(_attempt, rows), header)]
    parts += [table("Budget of an attempt", budget(rows)), table("Spent in all", spent(rows))]
    return page(title, parts)


def notices(rows: list[Result]) -> list[str]:
    return list(dict.fromkeys(notice for row in rows if row.setup for notice in row.setup.notices))


def outcome(row: Result) -> str:
    is_refuted = row.status is JobStatus.NOT_PROVED and row.counterexample
    return "refuted" if is_refuted else row.status.replace("_", " ")


def _attempt(row: Result) -> tuple[object, ...]:
    found = row.proof or row.counterexample or row.detail or row.reason or ""
    found += "".join(f"\nWarning: {warning}" for warning in row.warnings)
    return row.id, row.attempt, outcome(row), f"{row.usage.seconds:.2f}", found
