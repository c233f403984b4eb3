"""The settings of the planner."""

from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    DirectoryPath,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bestfirst.core.settings.secrets import HeaderSecret, PrintableUrl


class PlannerSettings(BaseModel):
    planner_url: PrintableUrl | None = Field(
        default=None, description="The API's base URL, or an Azure endpoint."
    )
    planner_model: str | None = Field(
        default=None, description="The model, or the Azure deployment."
    )
    planner_api_key: HeaderSecret = Field(
        default=None, description="The API's key. It is kept out of logs and errors."
    )
    planner_api: Literal["openai", "anthropic"] = Field(
        default="openai",
        description="`openai` for Chat Completions, or `anthropic` for the Messages API with "
        "prompt caching.",
    )
    planner_azure_version: str | None = Field(
        default=None, description="Azure's `api-version`. Setting it selects Azure."
    )
    planner_options: dict[str, Any] = Field(
        default={}, description="Further fields for each request."
    )
    planner_prompts: DirectoryPath | None = Field(
        default=None,
        description="A folder with your own `tools.txt`, `draft.txt`, `plan.txt` or `replan.txt`. "
        "They may use `$lean`, `$library`, `$context`, `$goal`, `$additions`, "
        "`$proven`, `$setbacks` and `$remaining`.",
    )
    planner_seconds: PositiveFloat = Field(
        default=600,
        description="The time limit of one request. The wait counts against the job's budget.",
    )
    planner_retries: NonNegativeInt = Field(
        default=3,
        description="Further tries after a 429, a 5xx, a timeout or a broken stream. If all fail, "
        "the hole goes on without the model, with a warning.",
    )
    planner_rounds: PositiveInt = Field(
        default=8,
        description="The most drafts or plans for one goal, with those for its gaps and steps.",
    )
    planner_turns: PositiveInt = Field(
        default=60, description="The most requests for one goal in the loop with tools."
    )
    planner_job_tokens: PositiveInt = Field(
        default=200_000,
        description="The token limit for all of a job's requests, with their prompts. A cached "
        "token counts a tenth.",
    )
    planner_reply_tokens: PositiveInt | None = Field(
        default=None,
        description="The token limit for one reply, with its hidden reasoning. Default: 64,000, "
        "or what the server allows.",
    )
    planner_method: Literal["tools", "draft", "plan"] | None = Field(
        default=None,
        description="`tools`, `draft` or `plan`. Default: `tools`, or the first of these that "
        "`planner_prompts` has a prompt for.",
    )
    planner_depth: NonNegativeInt | None = Field(
        default=None,
        description="Levels of gaps and stuck steps that a model may get as goals of their own. "
        "Default: 2, or 1 for the drafter, or 0 for plans.",
    )
    drafter_url: PrintableUrl | None = Field(
        default=None, description="An OpenAI-compatible server with a whole-proof model."
    )
    drafter_model: str | None = Field(default=None, description="The model's name on that server.")
    drafter_api_key: HeaderSecret = Field(
        default=None, description="The server's key, if it needs one."
    )
    drafter_format: Literal["goedel", "deepseek", "kimina"] = Field(
        default="goedel", description="The prompt: `goedel`, `deepseek` or `kimina`."
    )
    drafter_samples: PositiveInt = Field(
        default=4, description="Requests sent at once in each round."
    )
    drafter_rounds: PositiveInt = Field(default=3, description="The most rounds for one goal.")
    drafter_options: dict[str, Any] = Field(
        default={}, description="Further fields for each request, as JSON."
    )

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if bool(self.planner_url) != bool(self.planner_model):
            raise ValueError("planner_url and planner_model go together")
        if bool(self.drafter_url) != bool(self.drafter_model):
            raise ValueError("drafter_url and drafter_model go together")
        return self
