"""Calls the public API."""

import json
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from bestfirst.core.contracts import errors
from bestfirst.core.contracts.jobs import (
    Budget,
    Job,
    JobPage,
    JobStatus,
    JobSummary,
    ProveRequest,
    Tree,
)
from bestfirst.core.contracts.sessions import (
    RunReply,
    RunRequest,
    RunResult,
    SessionHole,
    SessionRequest,
)
from bestfirst.core.contracts.suggestions import (
    GoalReply,
    Suggestion,
    Suggestions,
    TacticRequest,
)
from bestfirst.core.contracts.verifier import Verification, VerifyRequest

_ERRORS: dict[int, type[errors.BestfirstError]] = {
    404: errors.NotFoundError,
    409: errors.ConflictError,
    413: errors.BadRequestError,
    422: errors.BadRequestError,
    429: errors.OverLimitError,
}
_HOLD_SECONDS = 20  # under the idle limit of common proxies
_PAUSE_SECONDS = 1


@dataclass(frozen=True)
class Event:
    id: int
    kind: str
    data: dict[str, Any]


class Client:
    """It can be shared between threads."""

    def __init__(
        self,
        url: str = "http://127.0.0.1:8000",
        key: str | None = None,
        *,
        retry_seconds: float = 0,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        """A call to a service that is away or full is repeated for `retry_seconds`."""
        self.retry_seconds = retry_seconds
        self._http = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {key.strip()}"} if key else {},
            timeout=httpx.Timeout(None, connect=10),  # the service bounds every reply
            transport=transport,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def prove(
        self,
        source: str,
        *,
        seconds: float | None = None,
        only: Sequence[int | str] = (),
        environment: str | None = None,
        planner: Literal["auto", "always", "off"] = "auto",
        plan: Sequence[str] = (),
        allow_axioms: Sequence[str] = (),
        repair: bool = False,
    ) -> Job:
        """Returns the finished job. `submit` and `wait` take every field of the request."""
        fields = _chosen(
            ProveRequest,
            source=source,
            only=list(only),
            environment=environment,
            planner=planner,
            plan=list(plan),
            allow_axioms=list(allow_axioms),
            repair=repair,
        )
        if seconds is not None:
            fields["budget"] = Budget(seconds=seconds)
        return self.wait(self.submit(ProveRequest(**fields)))

    def submit(self, request: ProveRequest, idempotency_key: str | None = None) -> Job:
        """Returns at once, unless the request sets `wait`."""
        body = {"wait": 0} | request.model_dump(mode="json", exclude_unset=True)
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        return Job.model_validate(self._call("POST", "/prove", json=body, headers=headers))

    def wait(self, job: Job) -> Job:
        while not job.status.finished:
            job = self.job(job.id, _HOLD_SECONDS)
        return job

    def job(self, job_id: str, wait: float = 0) -> Job:
        return Job.model_validate(self._call("GET", _job_path(job_id), params={"wait": wait}))

    def jobs(self) -> Iterator[JobSummary]:
        """Newest first."""
        place: dict[str, int] | None = {}
        while place is not None:
            page = JobPage.model_validate(self._call("GET", "/jobs", params=place))
            yield from page.jobs
            place = None if page.next is None else {"before": page.next}

    def cancel(self, job_id: str) -> Job:
        return Job.model_validate(self._call("DELETE", _job_path(job_id)))

    def delete(self, job_id: str) -> None:
        """Cancels the job, and deletes its source, result, events, trace and stored proofs."""
        self._call("DELETE", f"{_job_path(job_id)}/data")

    def stop(self, job_id: str) -> Job:
        """Ends the search, and keeps the proofs that it has found. `wait` gives the result."""
        return Job.model_validate(self._call("POST", f"{_job_path(job_id)}/stop", json={}))

    def tree(self, job_id: str) -> Tree:
        return Tree.model_validate(self._call("GET", f"{_job_path(job_id)}/tree"))

    def events(self, job_id: str, after: int = 0) -> Iterator[Event]:
        """Until the job has finished. A stream that breaks is taken up where it stopped."""
        while True:
            finished = self.job(job_id).status.finished
            with suppress(httpx.TransportError):
                for event in self._stream(job_id, after):
                    after = event.id
                    yield event
                    finished |= event.kind == "status" and JobStatus(event.data["status"]).finished
                if finished:
                    return
            time.sleep(_PAUSE_SECONDS)

    def verify(
        self,
        source: str,
        proof: str | None = None,
        *,
        environment: str | None = None,
        allow_axioms: Sequence[str] = (),
    ) -> Verification:
        body = _chosen(
            VerifyRequest,
            source=source,
            proof=proof,
            environment=environment,
            allow_axioms=list(allow_axioms),
        )
        return Verification.model_validate(self._call("POST", "/verify", json=body))

    def tactics(
        self,
        state: str,
        n: int = 8,
        *,
        prefix: str = "",
        context: str = "",
        environment: str | None = None,
    ) -> list[Suggestion]:
        body = _chosen(
            TacticRequest, state=state, n=n, prefix=prefix, context=context, environment=environment
        )
        return Suggestions.model_validate(self._call("POST", "/tactic", json=body)).tactics

    def goal(self, source: str, line: int, column: int, **fields: Any) -> GoalReply:
        """The `fields` are those of `POST /goal`."""
        body = {"source": source, "line": line, "column": column, **fields}
        return GoalReply.model_validate(self._call("POST", "/goal", json=body))

    @contextmanager
    def session(self, source: str, *, environment: str | None = None) -> Iterator["Session"]:
        body = _chosen(SessionRequest, source=source, environment=environment)
        reply = self._call("POST", "/sessions", json=body)
        try:
            yield Session(reply["id"], [SessionHole(**hole) for hole in reply["holes"]], self)
        finally:
            with suppress(errors.BestfirstError):  # it also ends by itself
                self._call("DELETE", f"/sessions/{reply['id']}")

    def _stream(self, job_id: str, after: int) -> Iterator[Event]:
        path, headers = f"{_job_path(job_id)}/events", {"Last-Event-ID": str(after)}
        with self._http.stream("GET", path, headers=headers) as reply:
            if reply.is_error:
                reply.read()
                self._body(reply)
            rest = b""
            for chunk in reply.iter_bytes():  # `iter_lines` would also cut at U+2028
                *blocks, rest = (rest + chunk).split(b"\n\n")
                for block in blocks:
                    fields = dict(line.partition(": ")[::2] for line in block.decode().split("\n"))
                    if "data" in fields:
                        yield Event(int(fields["id"]), fields["event"], json.loads(fields["data"]))

    def _call(self, method: str, path: str, **options: Any) -> Any:
        deadline = None
        while True:
            try:
                reply = self._http.request(method, path, **options)
                if reply.status_code not in (429, 502, 503, 504):
                    return self._body(reply)
            except httpx.HTTPError as error:
                reply, cause = None, str(error)
            deadline = deadline or time.monotonic() + self.retry_seconds
            if time.monotonic() >= deadline:
                if reply is None:
                    raise self._absent(cause)
                return self._body(reply)
            time.sleep(_PAUSE_SECONDS)

    def _body(self, reply: httpx.Response) -> Any:
        try:
            body = None if reply.status_code == 204 else reply.json()
            if reply.is_success:
                return body
            raise _ERRORS.get(reply.status_code, errors.UnavailableError)(
                dict(body or {})["detail"]
            )
        except (ValueError, KeyError, TypeError):
            raise self._absent(f"status {reply.status_code}, and not our JSON") from None

    def _absent(self, cause: str) -> errors.UnavailableError:
        return errors.UnavailableError(
            f"No bestfirst service answers at {self._http.base_url}: {cause}"
        )


@dataclass(frozen=True)
class Session:
    id: str
    holes: list[SessionHole]
    _client: Client

    def run(self, state: int, tactics: Sequence[str], *, errors: bool = False) -> list[RunResult]:
        """Tries each tactic on that state."""
        body = _chosen(RunRequest, state=state, tactics=list(tactics), errors=errors)
        reply = self._client._call("POST", f"/sessions/{self.id}/run", json=body)
        return RunReply.model_validate(reply).results


def _chosen(body: type[BaseModel], **fields: Any) -> dict[str, Any]:
    """The fields that differ from their defaults. An older service may not know the others."""
    known = body.model_fields
    return {name: value for name, value in fields.items() if value != known[name].default}


def _job_path(job_id: str) -> str:
    return f"/jobs/{quote(job_id, safe='')}"
