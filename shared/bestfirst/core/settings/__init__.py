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
    """`docs/settings.md` gives each one's effect; a test keeps the two in step."""

    model_config = SettingsConfigDict(
        env_prefix="BESTFIRST_", env_ignore_empty=True, frozen=True, extra="forbid"
    )

    config: Path | None = None
    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    allowed_hosts: list[str] = []
    data_dir: Path = user_data_path("bestfirst")
    cache_dir: Path = user_cache_path("bestfirst")

    sandbox: Literal["auto", "container"] = "auto"
    workers: PositiveInt = Field(default_factory=usable_cores)
    worker_memory_mb: PositiveInt = 4096
    worker_states: PositiveInt = 15_000
    scores: Literal["auto", "default", "off"] = "auto"
    tactic_seconds: PositiveFloat = 10
    tactic_heartbeats: PositiveInt = 50_000
    load_seconds: PositiveFloat = 300
    check_seconds: PositiveFloat = 300

    subgoal_seconds: PositiveFloat = 7 * 86400

    editor_verify: bool = True
    editor_seconds: PositiveFloat = 2
    editor_proof_seconds: PositiveFloat = 8
    goal_seconds: PositiveFloat = 20

    url: PrintableUrl | None = None
    environment: str | None = None
    warm_idle_seconds: PositiveFloat = 1800

    default_seconds: PositiveFloat = 60
    max_seconds: PositiveFloat = 3600
    max_body_bytes: PositiveInt = 2_000_000
    max_job_workers: PositiveInt = 8
    max_holes: PositiveInt = 500
    max_queued_jobs: PositiveInt = 1000
    max_running_jobs: PositiveInt = Field(default_factory=usable_cores)
    lease_seconds: PositiveFloat = 10
    max_attempts: PositiveInt = 3
    max_sessions: PositiveInt = 256
    session_idle_seconds: PositiveFloat = 900
    session_states: PositiveInt = 200_000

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
