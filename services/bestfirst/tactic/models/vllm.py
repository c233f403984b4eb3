"""vLLM's `/v1/completions`: all the samples of a prompt in one request."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from bestfirst.tactic.models.replicas import Replicas
from bestfirst.tactic.models.sampler import (
    LogProbability,
    PromptTooLongError,
    RefusedError,
    Request,
    Sample,
)


class _Logprobs(BaseModel):
    token_logprobs: list[LogProbability] = Field(min_length=1)


class _Choice(BaseModel):
    text: str
    finish_reason: Literal["stop", "length", "repetition"]  # an aborted sample is asked for again
    logprobs: _Logprobs


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


@dataclass(frozen=True)
class VllmSampler:
    replicas: Replicas
    name: str  # a served model, or a LoRA adapter

    async def sample(self, request: Request) -> list[Sample]:
        body = {
            "model": self.name,
            "prompt": request.prompt,
            "n": request.count,
            "temperature": request.temperature,
            "seed": request.seeds()[0],
            "max_tokens": request.max_tokens,
            "stop": request.stop,
            "logprobs": 0,  # the chosen token's, and no alternatives
            # What is left out would come from the model's own generation config.
            "top_p": 1,
            "top_k": 0,
            "min_p": 0,
            "repetition_penalty": 1,
        }
        reply = await self.replicas.post("/v1/completions", body, _Completion, request.urgent)
        return [
            Sample(choice.text, choice.logprobs.token_logprobs, choice.finish_reason == "stop")
            for choice in reply.choices[: request.count]
        ]

    async def unload(self, adapter: str) -> None:
        await self.replicas.tell_all("/v1/unload_lora_adapter", {"lora_name": adapter})


@dataclass(frozen=True)
class AdapterSampler:
    """A LoRA adapter. It is loaded whenever a server does not know it, as after a restart."""

    replicas: Replicas
    name: str
    path: str

    async def sample(self, request: Request) -> list[Sample]:
        loaded = VllmSampler(self.replicas, self.name)
        try:
            return await loaded.sample(request)
        except PromptTooLongError:
            raise
        except RefusedError:
            body = {"lora_name": self.name, "lora_path": self.path}
            await self.replicas.tell_all("/v1/load_lora_adapter", body)
            return await loaded.sample(request)
