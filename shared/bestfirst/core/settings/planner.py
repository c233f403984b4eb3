"""The settings of the planner. `docs/planner.md` gives each one's effect."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    DirectoryPath,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bestfirst.core.settings.secrets import HeaderSecret, PrintableUrl


class PlannerSettings(BaseModel):
    planner_url: PrintableUrl | None = None
    planner_model: str | None = None
    planner_api_key: HeaderSecret = None
    planner_api: Literal["openai", "anthropic"] = "openai"
    planner_azure_version: str | None = None
    planner_options: dict[str, Any] = {}
    planner_prompts: DirectoryPath | None = None
    planner_seconds: PositiveFloat = 600
    planner_retries: NonNegativeInt = 3
    planner_rounds: PositiveInt = 8
    planner_turns: PositiveInt = 60
    planner_job_tokens: PositiveInt = 200_000
    planner_reply_tokens: PositiveInt | None = None
    planner_method: Literal["tools", "draft", "plan"] | None = None
    planner_depth: NonNegativeInt | None = None
    drafter_url: PrintableUrl | None = None
    drafter_model: str | None = None
    drafter_api_key: HeaderSecret = None
    drafter_format: Literal["goedel", "deepseek", "kimina"] = "goedel"
    drafter_samples: PositiveInt = 4
    drafter_rounds: PositiveInt = 3
    drafter_options: dict[str, Any] = {}

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.planner_url) != bool(self.planner_model):
            raise ValueError("planner_url and planner_model go together")
        if bool(self.drafter_url) != bool(self.drafter_model):
            raise ValueError("drafter_url and drafter_model go together")
        return self
