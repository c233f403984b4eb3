"""The settings of a shared service."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from bestfirst.core.contracts.wire import Body
from bestfirst.core.settings.secrets import HeaderSecret, UrlList

_Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class KeyLimits(Body):
    requests_per_minute: PositiveInt | None = None
    running_jobs: PositiveInt | None = None
    queued_jobs: PositiveInt | None = None
    job_seconds: PositiveFloat | None = None
    seconds_per_day: PositiveFloat | None = None


class ApiKey(KeyLimits):
    sha256: _Sha256


class ClusterSettings(BaseModel):
    database_url: SecretStr | None = Field(
        default=None, description="`postgresql://…`. Default: SQLite in `data_dir`."
    )
    redis_url: SecretStr | None = Field(
        default=None, description="The Redis for the queue, sessions and the subgoal cache."
    )
    verifier_service: UrlList = Field(
        default=[],
        description="The verifiers' URLs, separated by commas. A name with several addresses "
        "stands for all of them.",
    )
    checker_service: UrlList = Field(
        default=[], description="The checkers' URLs, in the same form. Default: the verifiers."
    )
    tactic_service: UrlList = Field(
        default=[], description="The tactic services' URLs, in the same form."
    )
    planner_service: UrlList = Field(
        default=[], description="The planners' URLs, in the same form."
    )
    service_seconds: PositiveFloat = Field(
        default=30, description="How long a call waits for a service or the database to come back."
    )
    service_token: HeaderSecret = Field(
        default=None,
        description="The token that callers send. It is not encrypted, unless the URLs are "
        "`https`.",
    )
    service_token_sha256: _Sha256 | None = Field(
        default=None,
        description="The hash of the token that a called service requires. Without one, that "
        "service listens only on loopback. Default: that of `service_token`.",
    )

    api_keys: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], ApiKey] = Field(
        default={},
        description="The keys, by name. Search workers need them too, to enforce `running_jobs`.",
    )
    api_key: HeaderSecret = Field(
        default=None, description="The secret that commands send to a service at `url`."
    )

    drain_seconds: NonNegativeFloat = Field(
        default=30, description="The time to finish work after SIGTERM. The stack uses 5."
    )
    log_format: Literal["text", "json"] = Field(
        default="text",
        description="`json` writes one object a line, with `time`, `level`, `service`, `logger`, "
        "`job` and `message`.",
    )
    log_level: Literal["debug", "info", "warning"] = Field(
        default="warning", description="`info` adds each job's start, end, loading and check."
    )
    keep_event_days: PositiveFloat | None = Field(
        default=None,
        description="A finished job's events are deleted after this time. Default: never.",
    )
    keep_trace_days: PositiveFloat | None = Field(
        default=None,
        description="A finished job's trace is deleted after this time, or with `inf` never. "
        "Default: 30, for new traces that are no training run's.",
    )
    store_traces: bool = Field(
        default=True, description="If false, only the jobs of training runs leave a trace."
    )

    def limits(self, owner: str) -> KeyLimits:
        return self.api_keys.get(owner) or KeyLimits()
