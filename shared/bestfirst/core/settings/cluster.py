"""The settings of a shared service. `docs/deployment.md` and `docs/operations.md` explain them."""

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
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    verifier_service: UrlList = []
    checker_service: UrlList = []
    tactic_service: UrlList = []
    planner_service: UrlList = []
    service_seconds: PositiveFloat = 30
    service_token: HeaderSecret = None
    service_token_sha256: _Sha256 | None = None

    api_keys: dict[Annotated[str, Field(pattern=r"^[\w.-]{1,64}$")], ApiKey] = {}
    api_key: HeaderSecret = None

    drain_seconds: NonNegativeFloat = 30
    log_format: Literal["text", "json"] = "text"
    log_level: Literal["debug", "info", "warning"] = "warning"
    keep_event_days: PositiveFloat | None = None
    keep_trace_days: PositiveFloat | None = None
    store_traces: bool = True

    def limits(self, owner: str) -> KeyLimits:
        return self.api_keys.get(owner) or KeyLimits()
