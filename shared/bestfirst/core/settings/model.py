"""The settings of the step model. `docs/models.md` gives each one's effect."""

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
    backend: Backend | None = None
    model: _Word | None = None
    model_url: UrlList = []
    model_api_key: HeaderSecret = None
    follow_run: _Word | None = None
    mix: bool = True
    mix_wait_seconds: PositiveFloat = 10

    model_max_tokens: PositiveInt = 512
    model_stop: list[_Word] = []
    model_state_chars: int = Field(6000, ge=64)
    banned_tactics: list[_Word] = ["sorry", "sorryAx", "admit", "native_decide", "decide +native"]

    model_seconds: PositiveFloat = 60
    model_retries: NonNegativeInt = 2
    model_pause_seconds: PositiveFloat = 5
    model_concurrency: PositiveInt | None = None
    model_device: _Word | None = None

    vllm_launch: bool = False
    vllm_arguments: list[str] = []
    vllm_start_seconds: PositiveFloat = 1800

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
