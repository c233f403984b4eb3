"""Runs the attempts that the output file still lacks."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError
from rich.console import Console

from bestfirst.apps.bench import report
from bestfirst.apps.bench.problems import Problem, Problems, read_plans, read_problems
from bestfirst.apps.bench.results import Result, Results
from bestfirst.apps.provers import Prover, Where, open_prover
from bestfirst.client import Client
from bestfirst.core.contracts.errors import BadRequestError
from bestfirst.core.contracts.jobs import HoleStatus, JobStatus, ProveRequest, Report
from bestfirst.core.contracts.wire import explain
from bestfirst.core.runtime.progress import progress_bars
from bestfirst.core.settings import Settings

_RETRY_SECONDS = 600  # a run that goes on overnight outlasts a restart of the service
_POLL_SECONDS = 1
_LINE = re.compile(r"line \d+: ")


@dataclass(frozen=True)
class Bench:
    file: Path
    out: Path
    template: ProveRequest
    split: str | None
    header: str
    plans: Path | None
    attempts: int
    jobs: int
    console: Console

    def run(self, settings: Settings, url: str | None) -> bool:
        """False if an attempt ended as an error."""
        problems = self._problems()
        asked = self.template.model_dump(mode="json", exclude={"source"}, exclude_defaults=True)
        plans = read_plans(self.plans) if self.plans else {}
        results = Results(self.out, asked | {"plans": bool(plans)})
        wanted = {(p.id, n, p.sha256): p for p in problems.found for n in range(self.attempts)}
        with open_prover(settings, self.console, url or Where.IN_PROCESS) as prover:
            if isinstance(client := prover.service, Client):
                next(client.jobs(), None)  # a wrong URL or key is reported at once
                client.retry_seconds = _RETRY_SECONDS
            results.keep_settled(set(wanted))
            attempts = _Attempts(prover, self.template, plans, results)
            self._follow(
                attempts, [(p, key[1]) for key, p in wanted.items() if key not in results.rows]
            )
        rows, unreadable = [results.rows[key] for key in wanted], len(problems.complaints)
        page = self.out.with_name(f"{self.out.name.removesuffix('.jsonl')}.html")
        page.write_text(report.report(self.file.name, rows, unreadable), encoding="utf-8")
        for name, value in report.score(rows, unreadable):
            print(f"{name}: {value}")
        print("budget:", "; ".join(f"{name} {value}" for name, value in report.budget(rows)))
        for notice in report.notices(rows):
            self.console.print(notice)
        self.console.print(f"Report: {page}")
        return all(row.status not in (JobStatus.ERROR, JobStatus.CANCELLED) for row in rows)

    def _problems(self) -> Problems:
        problems = read_problems(self.file, self.header, every_file=self.template.repair)
        for complaint in problems.complaints:
            self.console.print(f"Skipping {complaint}", style="yellow")
        if not problems.found:
            raise BadRequestError(f"{self.file} has no problem that can be read.")
        if self.split:
            splits = ", ".join(sorted({problem.split or "(none)" for problem in problems.found}))
            wanted = self.split.lower()
            problems.found = [p for p in problems.found if (p.split or "").lower() == wanted]
            if not problems.found:
                raise BadRequestError(f"No row has the split `{self.split}`. There are: {splits}.")
        self.console.print(f"{len(problems.found)} problems")
        return problems

    def _follow(self, attempts: "_Attempts", missing: list[tuple[Problem, int]]) -> None:
        said: set[str] = set()
        proved = 0
        with ThreadPoolExecutor(self.jobs) as pool, progress_bars(self.console) as progress:
            bar = progress.add_task("0 proved", total=len(missing))
            try:
                for done in as_completed([pool.submit(attempts.make, *each) for each in missing]):
                    row = done.result()
                    proved += row.status is JobStatus.PROVED
                    progress.update(bar, advance=1, description=f"{proved} proved")
                    for warning in row.warnings:
                        self.console.print(f"{row.id}: warning: {warning}", style="yellow")
                    if row.detail and (cause := _LINE.sub("", row.detail)) not in said:
                        said.add(cause)
                        self.console.print(f"{row.id}: {row.detail}", style="yellow")
                    elif not row.detail and not self.console.is_terminal:
                        self.console.print(f"{row.id}: {report.outcome(row)}")
            finally:
                attempts.stopping.set()
                pool.shutdown(cancel_futures=True)


class _Attempts:
    def __init__(
        self, prover: Prover, template: ProveRequest, plans: dict[str, list[str]], results: Results
    ) -> None:
        self._service = prover.service
        self._template = template
        self._plans = plans
        self._results = results
        self.stopping = threading.Event()

    def make(self, problem: Problem, attempt: int) -> Result:
        status, job = self._prove(problem, attempt)
        holes = [hole for hole in job.holes if hole.status is not HoleStatus.SKIPPED]
        proved = status is JobStatus.PROVED
        refuted = (hole.counterexample for hole in holes if hole.status is HoleStatus.REFUTED)
        row = Result(
            name=problem.name,
            id=problem.id,
            attempt=attempt,
            split=problem.split,
            status=status,
            proof="\n\n".join(hole.proof or "" for hole in holes) if proved else None,
            counterexample=next(refuted, None),
            detail=job.detail,
            reason="\n".join(dict.fromkeys(hole.reason for hole in holes if hole.reason)) or None,
            warnings=job.warnings,
            sha256=problem.sha256,
            usage=job.usage,
            setup=job.setup,
            asked=self._results.asked,
            result=job.result if proved else None,
        )
        if status is not JobStatus.CANCELLED or not self.stopping.is_set():
            self._results.add(row)
        return row

    def _prove(self, problem: Problem, attempt: int) -> tuple[JobStatus, Report]:
        fields = self._template.model_dump(exclude={"source"}, exclude_unset=True) | problem.fields
        fields["search"]["seed"] += attempt
        fields["plan"] = self._plans.get(problem.name, [])
        try:
            job = self._service.submit(ProveRequest.model_validate(fields))
        except (BadRequestError, ValidationError) as error:
            detail = explain(error.errors()) if isinstance(error, ValidationError) else str(error)
            return JobStatus.INVALID, Report(detail=detail)
        while not job.status.finished:
            if self.stopping.is_set():
                if isinstance(self._service, Client):
                    self._service.retry_seconds = 0
                return JobStatus.CANCELLED, self._service.cancel(job.id)
            job = self._service.job(job.id, _POLL_SECONDS)
        return job.status, job
