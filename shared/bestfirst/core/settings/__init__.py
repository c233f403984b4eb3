"""Every setting. Flags beat `BESTFIRST_*` variables, which beat the TOML file."""

import os
import tomllib
from pathlib import Path
from typing import Any, Literal

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, PositiveFloat, PositiveInt, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from bestfirst.core.contracts.errors import SetupError
from bestfirst.core.contracts.wire import explain
from bestfirst.core.settings.cluster import ClusterSettings
from bestfirst.core.settings.lean import LeanSettings
from bestfirst.core.settings.model import ModelSettings
from bestfirst.core.settings.planner import PlannerSettings
from bestfirst.core.settings.secrets import PrintableUrl


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings, LeanSettings, ModelSettings, PlannerSettings, ClusterSettings):
    """`make docs` writes `docs/settings.md` from the descriptions."""

    model_config = SettingsConfigDict(
        env_prefix="BESTFIRST_", env_ignore_empty=True, frozen=True, extra="forbid"
    )

    config: Path | None = Field(
        default=None,
        description="The TOML file of settings (`--config`). An unknown key in it is an error.",
    )
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: int = Field(
        default=8000, ge=0, le=65535, description="The port to listen on. 0 picks a free one."
    )
    allowed_hosts: list[str] = Field(
        default=[],
        description="Names to accept in the `Host` header, besides loopback's and `host`. `*` is "
        "a wildcard. With API keys, any is accepted.",
    )
    data_dir: Path = Field(
        default=user_data_path("bestfirst"),
        description="The folder for jobs, proofs, traces and training runs. Default: the user's "
        "data folder.",
    )
    cache_dir: Path = Field(
        default=user_cache_path("bestfirst"),
        description="The folder for toolchains and our built Lean programs. It is safe to delete. "
        "Default: the user's cache folder.",
    )

    sandbox: Literal["auto", "container"] = Field(
        default="auto",
        description="`container` states that a container is the boundary, so that a service "
        "without bubblewrap may listen beyond loopback.",
    )
    workers: PositiveInt = Field(
        default_factory=usable_cores,
        description="Lean processes that work at once. Up to twice as many, plus two, are kept "
        "alive. Default: the number of cores.",
    )
    worker_memory_mb: PositiveInt = Field(
        default=4096,
        description="The limit on a Lean process's private memory. Past it, the process is killed "
        "and the tactic fails.",
    )
    worker_states: PositiveInt = Field(
        default=15_000,
        description="Proof states that a worker keeps (up to twice this). Older ones are replayed "
        "when needed.",
    )
    scores: Literal["auto", "default", "off"] = Field(
        default="auto",
        description="`auto` uses a project's own learned scores, if it has any. `default` falls "
        "back on those that we ship. `off` uses none.",
    )
    tactic_seconds: PositiveFloat = Field(
        default=10,
        description="A tactic's wall-clock limit, for work that heartbeats do not count.",
    )
    tactic_heartbeats: PositiveInt = Field(
        default=50_000,
        description="A tactic's limit, in the units of `maxHeartbeats`. It overrides what the "
        "file sets.",
    )
    load_seconds: PositiveFloat = Field(
        default=300,
        description="The limit on loading imports, and separately on elaborating a file "
        "(`invalid`).",
    )
    check_seconds: PositiveFloat = Field(
        default=300, description="The limit on each stage of the final check."
    )

    subgoal_seconds: PositiveFloat = Field(
        default=7 * 86400,
        description="How long the subgoal cache keeps a proof. Without Redis, it holds 20,000 "
        "entries at most.",
    )

    editor_verify: bool = Field(
        default=True, description="If false, Lean is never run for these plug-ins."
    )
    editor_seconds: PositiveFloat = Field(
        default=2,
        description="The limit on each stage: finding the goal, reading it, selecting lemmas and "
        "trying tactics.",
    )
    editor_proof_seconds: PositiveFloat = Field(
        default=8, description="The limit on the search for a whole proof."
    )
    goal_seconds: PositiveFloat = Field(
        default=20, description="The tactic's time limit, if the call gives none."
    )

    url: PrintableUrl | None = Field(
        default=None,
        description="The address of a team's service, to use in place of a warm one. Give your "
        "key as `api_key`.",
    )
    environment: str | None = Field(
        default=None, description="Which of that service's projects to use."
    )
    warm_idle_seconds: PositiveFloat = Field(
        default=1800, description="A warm service ends after this long without a request."
    )

    default_seconds: PositiveFloat = Field(
        default=60, description="The search budget of a job that gives none."
    )
    max_seconds: PositiveFloat = Field(
        default=3600, description="The largest budget that a job may ask for (422)."
    )
    max_body_bytes: PositiveInt = Field(
        default=2_000_000, description="The largest request body (413)."
    )
    max_job_workers: PositiveInt = Field(
        default=8, description="The largest `search.workers` that a job may ask for (422)."
    )
    max_holes: PositiveInt = Field(
        default=500, description="The most selected holes in one job (`invalid`)."
    )
    max_queued_jobs: PositiveInt = Field(
        default=1000, description="The most jobs that may wait (429)."
    )
    max_running_jobs: PositiveInt = Field(
        default_factory=usable_cores,
        description="Jobs that run at once. They share the workers, while their budgets run on "
        "the clock. Default: the number of cores.",
    )
    lease_seconds: PositiveFloat = Field(
        default=10,
        description="If the process that runs a job dies, the job starts again after this long.",
    )
    max_attempts: PositiveInt = Field(
        default=3,
        description="How often a job may lose its process, or a service, before it ends as "
        "`error`.",
    )
    max_sessions: PositiveInt = Field(
        default=256, description="The most open sessions of one key (429)."
    )
    session_idle_seconds: PositiveFloat = Field(
        default=900, description="An unused session ends after this long."
    )
    session_states: PositiveInt = Field(
        default=200_000, description="The most states in one session (429)."
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        path = init_settings().get("config") or env_settings().get("config")
        try:
            stored = tomllib.loads(Path(path).read_text(encoding="utf-8-sig")) if path else {}
        except (OSError, tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise SetupError(f"Cannot read the settings in {path}: {error}") from None
        return init_settings, env_settings, InitSettingsSource(settings_cls, stored)


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        raise SetupError(f"Bad setting: {explain(error.errors())}") from None
    except SettingsError as error:
        raise SetupError(f"Cannot read the settings: {error}") from None
