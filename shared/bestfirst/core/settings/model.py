"""The settings of the step model."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from bestfirst.core.settings.secrets import HeaderSecret, UrlList

Backend = Literal["builtin", "vllm", "ollama", "llamacpp", "transformers"]
_Word = Annotated[str, Field(min_length=1)]


class ModelSettings(BaseModel):
    backend: Backend | None = Field(
        default=None,
        description="`builtin`, `vllm`, `ollama`, `llamacpp` or `transformers`. Default: `vllm` "
        "with `model_url` or `vllm_launch`, and else `builtin`.",
    )
    model: _Word | None = Field(
        default=None,
        description="The model to ask for, and its name in results. Default: BFS-Prover-V2-7B, by "
        "its name on Hugging Face or on Ollama.",
    )
    model_url: UrlList = Field(
        default=[],
        description="The replicas' URLs, as a list or separated by commas. Default: loopback port "
        "11434 for Ollama, and 8080 for llama.cpp.",
    )
    model_api_key: HeaderSecret = Field(
        default=None, description="Sent as a bearer token, and kept out of logs and errors."
    )
    follow_run: _Word | None = Field(
        default=None,
        description="Serves that run's promoted checkpoint in place of `model`, mixed as `mix` "
        "says. A new one takes over once it has answered; requests under way end on "
        "the old.",
    )
    mix: bool = Field(
        default=True,
        description='If false, jobs default to `search.policy = "model"`, and editors get only '
        "the model's tactics.",
    )
    mix_wait_seconds: PositiveFloat = Field(
        default=10,
        description="How long an editor's merged list waits for the model, retries included. A "
        "job never waits for it.",
    )

    model_max_tokens: PositiveInt = Field(
        default=512, description="A sample that reaches this length is dropped."
    )
    model_stop: list[_Word] = Field(
        default=[],
        description="Strings that end a sample, for a model that was not trained to stop.",
    )
    model_state_chars: int = Field(
        default=6000, ge=64, description="A longer state is shortened for the prompt."
    )
    banned_tactics: list[_Word] = Field(
        default=["sorry", "sorryAx", "admit", "native_decide", "decide +native"],
        description="A sample with one of these is dropped.",
    )

    model_seconds: PositiveFloat = Field(default=60, description="The time limit of one request.")
    model_retries: NonNegativeInt = Field(
        default=2, description="Further tries, after every replica has been tried once."
    )
    model_pause_seconds: PositiveFloat = Field(
        default=5,
        description="How long a failed replica, or a failed model in the merged list, is left "
        "alone.",
    )
    model_concurrency: PositiveInt | None = Field(
        default=None,
        description="Requests in flight for each replica, or samples in a batch. Default: 128 for "
        "vLLM, 4 for Ollama and llama.cpp, 32 for transformers.",
    )
    model_device: _Word | None = Field(
        default=None,
        description="The torch device of the transformers backend. Default: `cuda` if there is "
        "one.",
    )

    vllm_launch: bool = Field(default=False, description="Runs and supervises `vllm serve`.")
    vllm_arguments: list[str] = Field(
        default=[],
        description="Further arguments for `vllm serve`. The host and the port are set for you.",
    )
    vllm_start_seconds: PositiveFloat = Field(
        default=1800, description="How long vLLM may take to become healthy, downloads included."
    )

    @property
    def chosen_backend(self) -> Backend:
        return self.backend or ("vllm" if self.model_url or self.vllm_launch else "builtin")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        backend = self.chosen_backend
        if backend == "builtin" and self.backend is None and self.model:
            raise ValueError("model needs model_url, vllm_launch or backend")
        if backend == "vllm" and bool(self.model_url) == self.vllm_launch:
            raise ValueError("the vllm backend needs either model_url or vllm_launch")
        if backend not in ("vllm", "builtin") and self.vllm_launch:
            raise ValueError(f"vllm_launch does not go with the {backend} backend")
        if backend == "transformers" and self.model_url:
            raise ValueError("model_url does not go with the transformers backend")
        return self
